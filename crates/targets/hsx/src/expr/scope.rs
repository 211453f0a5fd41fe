//! What names mean at one place in a program.

use std::ops::Range;

use hsx_image::isa::Reg;
use hsx_image::symbols::{Local, Location, TypeId};
use hsx_runtime::Register;
use hsx_support::suggest::did_you_mean;

use super::node::{Node, Operator};
use super::typed::{Checked, Expr, Operand};
use super::types::{Scalar, Type};
use crate::frames::{Frame, RegisterSet};
use crate::info::{Function, Global, ProgramInfo};

pub const REGISTER_NAMES: [&str; 19] = [
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r13", "r14",
    "r15", "pc", "sp", "flags",
];

#[derive(Clone, Copy, Debug)]
pub enum Scope {
    /// No locals.
    Global,
    /// Whichever frame is innermost when the code at this address is reached.
    At(u32),
    /// One particular frame, which is the innermost.
    Innermost(Frame),
    /// A caller's frame, and the registers that its callees may have overwritten.
    Caller(Frame, RegisterSet),
}

/// What a name turned out to mean.
pub struct Meaning {
    pub expr: Expr,
    /// For a local: the code in which the expression gives its value.
    pub valid_in: Option<Range<u32>>,
}

impl Scope {
    fn site(self) -> Option<u32> {
        match self {
            Self::Global => None,
            Self::At(site)
            | Self::Innermost(Frame { site, .. })
            | Self::Caller(Frame { site, .. }, _) => Some(site),
        }
    }

    pub fn locals(self, info: &ProgramInfo) -> Vec<&Local> {
        let Some((site, function)) = self.function(info) else { return Vec::new() };
        function.visible_locals(site, info.line_at(site).map(|line| line.number))
    }

    fn function(self, info: &ProgramInfo) -> Option<(u32, &Function)> {
        self.site().and_then(|site| Some((site, info.function_at(site)?)))
    }

    /// The C source that this lies in, by one of its types.
    pub fn source(self, info: &ProgramInfo) -> Option<TypeId> {
        self.function(info)?.1.return_type_id
    }

    /// That of this source, or else the one that all share, or else any.
    pub fn global<'a>(self, info: &'a ProgramInfo, name: &str) -> Option<&'a Global> {
        let here = self.source(info);
        info.globals_named(name)
            .min_by_key(|it| (!info.types.are_together(it.type_id, here), it.is_static))
    }

    pub fn has_variable(self, info: &ProgramInfo, name: &str) -> bool {
        info.global(name).is_some() || self.locals(info).iter().any(|local| local.name == name)
    }

    /// Locals hide globals, and both hide registers, which `$` always reaches.
    pub fn look_up(self, info: &ProgramInfo, name: &str) -> Checked<Meaning> {
        let locals = self.locals(info);
        if let Some(local) = locals.iter().find(|local| local.name == name) {
            return self
                .local(info, local)
                .map_err(|why| format!("'{name}' has no value here: {why}"));
        }
        let global = || {
            self.global(info, name)
                .map(|global| Ok(Expr::in_memory(global.address, global.ty.clone())))
        };
        let label = || {
            info.labels
                .get(name)
                .map(|addresses| Ok(Expr::constant(addresses[0].into(), Type::Code)))
        };
        let expr = global()
            .or_else(|| info.types.constant(name, self.source(info)).map(Ok))
            .or_else(|| self.register_named(name))
            .or_else(label)
            .unwrap_or_else(|| {
                let names = locals
                    .iter()
                    .map(|local| &local.name)
                    .chain(info.globals.iter().map(|global| &global.name));
                let names =
                    names.chain(info.labels.keys()).map(String::as_str).chain(REGISTER_NAMES);
                Err(format!("nothing is named '{name}' here{}", did_you_mean(name, names)))
            })?;
        Ok(Meaning { expr, valid_in: None })
    }

    pub fn register_named(self, name: &str) -> Option<Checked<Expr>> {
        let name = name.strip_prefix('$').unwrap_or(name).to_ascii_lowercase();
        let (register, ty) = match name.as_str() {
            "steps" => return Some(Ok(Expr::value(Node::Steps, Type::Number(Scalar::Signed(8))))),
            "pc" => (Register::Pc, Type::UNSIGNED),
            "sp" => (Register::Sp, Type::UNSIGNED),
            "flags" | "psw" => (Register::Flags, Type::UNSIGNED),
            "fp" => (Register::General(Reg::FRAME), Type::INT),
            general => (Register::General(Reg::from_name(general)?), Type::INT),
        };
        Some(self.register(register, ty))
    }

    fn register(self, register: Register, ty: Type) -> Checked<Expr> {
        let Self::Caller(frame, clobbered) = self else {
            return Ok(Expr { operand: Operand::Register(register), ty });
        };
        let recorded = match register {
            Register::Pc => frame.pc,
            Register::Sp | Register::General(Reg::SP_COPY) => frame.sp,
            Register::General(Reg::FRAME) => frame.frame_pointer,
            Register::General(general) if clobbered.intersects(RegisterSet::of([general])) => {
                return Err(format!("a callee may have overwritten {general}"));
            }
            Register::General(_) => return Ok(Expr { operand: Operand::Register(register), ty }),
            Register::Flags => return Err("a caller's flags are not kept".to_owned()),
        };
        Ok(Expr::constant(ty.scalar().decode(recorded.into()), ty))
    }

    fn frame_pointer(self) -> Checked<Expr> {
        match self {
            Self::Innermost(frame) => {
                Ok(Expr::constant(frame.frame_pointer.into(), Type::UNSIGNED))
            }
            _ => self.register(Register::General(Reg::FRAME), Type::INT),
        }
    }

    pub fn local(self, info: &ProgramInfo, local: &Local) -> Checked<Meaning> {
        let (site, function) = self.function(info).ok_or("this is not in its function")?;
        let (location, valid_in) =
            function.location_of(local, site).ok_or(if local.type_id.is_some() {
                "optimised out, or not set up yet"
            } else {
                "not in use on this line"
            })?;
        let ty = |size: Option<u32>| {
            info.types.of(local.type_id, local.type_name.as_deref(), size.unwrap_or(0))
        };
        if matches!(location, Location::Stack { .. })
            && !function.has_frame_at(site, &info.image.code)
        {
            return Err("the frame is not set up".to_owned());
        }
        Ok(Meaning { expr: self.found_at(info, location, &ty)?, valid_in: Some(valid_in) })
    }

    /// `ty` gets the size that the location states.
    fn found_at(
        self,
        info: &ProgramInfo,
        location: &Location,
        ty: &dyn Fn(Option<u32>) -> Type,
    ) -> Checked<Expr> {
        let in_frame = |base, offset: i32, ty| -> Checked<Expr> {
            let address =
                Expr::binary(Operator::Add, base, Expr::constant(offset.into(), Type::INT))?;
            Ok(Expr { operand: Operand::Memory(address.into_node()), ty })
        };
        Ok(match location {
            Location::Indirect { pointer } => {
                let address = self.found_at(info, pointer, &|_| Type::UNSIGNED)?;
                Expr { operand: Operand::Memory(address.into_node()), ty: ty(None) }
            }
            Location::Stack { offset, size } => {
                in_frame(self.frame_pointer()?, *offset, ty(*size))?
            }
            Location::Frame { below, alignment, offset } => {
                let word = |bits: u32| Expr::constant(bits.into(), Type::UNSIGNED);
                let top = Expr::binary(Operator::Subtract, self.frame_pointer()?, word(*below))?;
                in_frame(
                    Expr::binary(Operator::And, top, word(alignment.wrapping_neg()))?,
                    *offset,
                    ty(None),
                )?
            }
            Location::Memory { address } => Expr::in_memory(*address, ty(None)),
            Location::Register { name } => {
                let register =
                    Reg::from_name(name).ok_or_else(|| format!("there is no register {name}"))?;
                let ty = Some(ty(None)).filter(|ty| ty.size() <= 4 && !ty.is_aggregate());
                self.register(Register::General(register), ty.unwrap_or(Type::INT))?
            }
            Location::Global { symbol, offset } => {
                let global = info
                    .global(symbol)
                    .ok_or_else(|| format!("the address of '{symbol}' is unknown"))?;
                Expr::in_memory(global.address.wrapping_add_signed(*offset), ty(None))
            }
            Location::Const { value } => match (value.as_i64(), value.as_f64()) {
                (Some(integer), _) => {
                    let ty = Some(ty(None))
                        .filter(|ty| ty.size() <= 4 && !ty.is_aggregate())
                        .unwrap_or(Type::INT);
                    Expr::constant(ty.scalar().decode(integer as u64), ty)
                }
                (_, Some(real)) => Expr::real(real),
                _ => return Err("optimised out".to_owned()),
            },
            Location::Unknown => return Err("its kind of location is unknown".to_owned()),
        })
    }
}
