//! Variables and expressions of a stopped task.

use std::sync::Arc;

use hsx_engine::{ChildrenKey, FrameRef, TargetVariable};
use hsx_image::SPACE_BYTES;
use hsx_protocol::{Children, Error, ErrorCode, Format, Page, Pid, Result, Symbol, SymbolKind};
use hsx_runtime::{Input, Register};

use super::HsxTarget;
use crate::expr::{
    Expr, Node, Operand, REGISTER_NAMES, Record, Scalar, Type, Unreadable, compile, show,
};
use crate::info::ProgramInfo;

/// Something that has children.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Container {
    Locals(FrameRef),
    Globals(FrameRef),
    Registers(FrameRef),
    Elements { address: u32, element: Type, count: u32 },
    Members { address: u32, record: Arc<Record> },
}

fn unreadable(why: Unreadable) -> Error {
    ErrorCode::BadExpression.because(why)
}

fn without_value(name: String, why: impl std::fmt::Display) -> TargetVariable {
    TargetVariable::new(name, format!("<{why}>"))
}

impl HsxTarget {
    pub(super) fn list_scopes(&mut self, frame: FrameRef) -> Result<Vec<TargetVariable>> {
        let (task, debugged) = self.task(frame.pid)?;
        let locals = debugged.scope(task, frame.index)?.locals(&debugged.info).len();
        let scopes = [
            ("Locals", Container::Locals(frame), locals),
            ("Globals", Container::Globals(frame), debugged.info.globals.len()),
            ("Registers", Container::Registers(frame), REGISTER_NAMES.len()),
        ];
        let scope = |(name, container, count): (&str, Container, usize)| {
            let children = Some(self.children(frame.pid, container, count));
            TargetVariable { children, ..TargetVariable::new(name, "") }
        };
        Ok(scopes.map(scope).into())
    }

    pub(super) fn list_children(
        &mut self,
        parent: ChildrenKey,
        page: Page,
        format: Format,
    ) -> Result<Vec<TargetVariable>> {
        let ChildrenKey(pid, index) = parent;
        let (task, debugged) = self.task(pid)?;
        let container = debugged
            .containers
            .get_index(index)
            .ok_or_else(|| ErrorCode::StaleHandle.because("the value is gone"))?;
        let info = &debugged.info;

        let children: Vec<(String, std::result::Result<Expr, String>)> = match container {
            Container::Locals(frame) => {
                let scope = debugged.scope(task, frame.index)?;
                let locals = scope.locals(info);
                let listed = locals[page.within(locals.len())].iter();
                listed
                    .map(|local| {
                        (local.name.clone(), scope.local(info, local).map(|meaning| meaning.expr))
                    })
                    .collect()
            }
            Container::Globals(_) => {
                let listed = info.globals[page.within(info.globals.len())].iter();
                listed
                    .map(|global| {
                        (
                            global.name.clone(),
                            Ok(Expr::in_memory(global.address, global.ty.clone())),
                        )
                    })
                    .collect()
            }
            Container::Registers(frame) => {
                let scope = debugged.scope(task, frame.index)?;
                let listed = REGISTER_NAMES[page.within(REGISTER_NAMES.len())].iter();
                listed
                    .filter_map(|&name| Some((name.to_owned(), scope.register_named(name)?)))
                    .collect()
            }
            Container::Elements { address, element, count } => {
                let element_at = |index: usize| {
                    Expr::in_memory(address + index as u32 * element.size(), element.clone())
                };
                page.within(*count as usize)
                    .map(|index| (format!("[{index}]"), Ok(element_at(index))))
                    .collect()
            }
            Container::Members { address, record } => {
                let members = info.types.members(record);
                let listed = members[page.within(members.len())].iter();
                listed
                    .map(|it| (it.name.clone(), Ok(it.within(Node::Constant((*address).into())))))
                    .collect()
            }
        };
        let of_globals = match container {
            Container::Globals(frame) => Some(debugged.scope(task, frame.index)?),
            _ => None,
        };
        // A local or another source's static may hide a global.
        let is_hidden = |name: &str, expr: &std::result::Result<Expr, String>| {
            of_globals.is_some_and(|scope| scope.look_up(info, name).map(|it| it.expr) != *expr)
        };
        let accessor = |(name, expr): &(String, _)| match container {
            Container::Registers(_) => Some(format!("${name}")),
            Container::Members { .. } => Some(format!(".{name}")),
            _ => (!is_hidden(name, expr)).then(|| name.clone()),
        };
        let accessors: Vec<_> = children.iter().map(accessor).collect();
        // One that cannot be read says why, and leaves its siblings alone.
        let describe =
            |((name, expr), accessor): ((String, std::result::Result<Expr, String>), _)| match expr
            {
                Ok(expr) => match self.variable(pid, &name, expr, format) {
                    Ok(variable) => TargetVariable { accessor, ..variable },
                    Err(why) => without_value(name, why),
                },
                Err(why) => without_value(name, why),
            };
        Ok(children.into_iter().zip(accessors).map(describe).collect())
    }

    pub(super) fn inspect(
        &mut self,
        frame: FrameRef,
        expression: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let expr = self.compile_in(frame, expression)?;
        self.variable(frame.pid, expression, expr, format)
    }

    pub(super) fn store(
        &mut self,
        frame: FrameRef,
        target: &str,
        value: &str,
        format: Format,
    ) -> Result<TargetVariable> {
        let (pid, invalid) =
            (frame.pid, |why: &str| ErrorCode::InvalidArgument.because(format!("{target} {why}")));
        let (mut destination, source) =
            (self.compile_in(frame, target)?, self.compile_in(frame, value)?);
        let view = self.task(pid)?.0.into();
        // A register has no type, so a fraction goes in as the machine would hold it.
        let is_bare_register =
            matches!(destination.operand, Operand::Register(Register::General(_)))
                && destination.ty == Type::INT;
        let scalar = if is_bare_register && source.ty.scalar().is_float() {
            Scalar::Float(2)
        } else {
            destination.ty.scalar()
        };
        let value = source.converted(scalar).evaluate(view).map_err(unreadable)?;
        let bits = if scalar.is_float() { scalar.encode(value) } else { value as u64 };

        let input = match (&mut destination.operand, &destination.ty) {
            (_, Type::Array(..)) => return Err(invalid("is an array; assign to its elements")),
            (_, Type::Record(_)) => return Err(invalid("is a structure; assign to its members")),
            (Operand::Bits(place, field), _) => {
                let address = place.evaluate(view).map_err(unreadable)?;
                *place = Node::Constant(address);
                let word = Node::Load(field.word, place.clone().into())
                    .evaluate(view)
                    .map_err(unreadable)?;
                let bytes = field.put_into(word as u64, bits).to_le_bytes()
                    [..field.word.bytes().into()]
                    .to_vec();
                Input::WriteMemory { pid, address: address as u16, bytes }
            }
            (Operand::Value(_), _) => {
                return Err(invalid("is not a variable, a register or memory of this frame"));
            }
            (Operand::Register(register), _) => {
                Input::WriteRegister { pid, register: *register, value: bits as u32 }
            }
            (Operand::Memory(place), _) => {
                let address = place.evaluate(view).map_err(unreadable)?;
                // The write may change what the address was computed from.
                *place = Node::Constant(address);
                Input::WriteMemory {
                    pid,
                    address: address as u16,
                    bytes: bits.to_le_bytes()[..scalar.bytes().into()].to_vec(),
                }
            }
        };
        self.write(input)?;
        self.variable(pid, target, destination, format)
    }

    fn compile_in(&self, frame: FrameRef, expression: &str) -> Result<Expr> {
        let (task, debugged) = self.task(frame.pid)?;
        Ok(compile(expression, &debugged.info, debugged.scope(task, frame.index)?)?.expr)
    }

    fn variable(
        &mut self,
        pid: Pid,
        name: &str,
        expr: Expr,
        format: Format,
    ) -> Result<TargetVariable> {
        let (task, debugged) = self.task(pid)?;
        // A global's bare name stands for its address, as it does in assembly.
        let named = match (&expr.operand, &expr.ty) {
            (
                &Operand::Memory(Node::Constant(at)),
                Type::Number(_) | Type::Char | Type::SignedChar,
            ) if debugged.info.global(name).is_some() => Some(at),
            _ => None,
        };
        let ty = expr.ty.clone();
        let number = expr.into_node().evaluate(task.into()).map_err(unreadable)?;
        let value = show(number, &ty, format, &task.memory, &debugged.info).map_err(unreadable)?;
        let address = (!ty.scalar().is_float()).then_some(number);
        let address = named.or(address).map(|address| address as u32);

        let in_memory = address.filter(|address| (1..SPACE_BYTES as u32).contains(address));
        let container = in_memory.and_then(|address| match (&ty, ty.element().unwrap_or(&ty)) {
            (&Type::Array(_, count), element) => Some((
                Container::Elements { address, element: element.clone(), count },
                count as usize,
            )),
            (_, Type::Record(record)) => Some((
                Container::Members { address, record: record.clone() },
                debugged.info.types.members(record).len(),
            )),
            (Type::Pointer(_), element) => {
                Some((Container::Elements { address, element: element.clone(), count: 1 }, 1))
            }
            _ => None,
        });
        let children = container.map(|(container, count)| self.children(pid, container, count));
        Ok(TargetVariable {
            type_name: Some(ty.to_string()),
            address,
            children,
            ..TargetVariable::new(name, value)
        })
    }

    fn children(&mut self, pid: Pid, container: Container, count: usize) -> Children<ChildrenKey> {
        let indexed = if matches!(container, Container::Elements { .. }) { count } else { 0 };
        let index =
            self.debugged.get_mut(&pid).map_or(0, |it| it.containers.insert_full(container).0);
        Children { handle: ChildrenKey(pid, index), count, indexed }
    }
}

pub fn symbols(info: &ProgramInfo, prefix: &str) -> Vec<Symbol> {
    let code = info.labels.iter().flat_map(|(name, addresses)| {
        addresses.iter().map(move |&address| {
            let is_function = info
                .function_at(address)
                .is_some_and(|f| (f.code.start, &f.name) == (address, name));
            (
                name.as_str(),
                if is_function { SymbolKind::Function } else { SymbolKind::Label },
                Some(address),
            )
        })
    });
    let globals = info
        .globals
        .iter()
        .map(|global| (global.name.as_str(), SymbolKind::Variable, Some(global.address)));
    let files = info.sources.names().map(|name| (name, SymbolKind::File, None));
    let wanted = code.chain(globals).chain(files).filter(|(name, ..)| name.starts_with(prefix));
    wanted.map(|(name, kind, address)| Symbol { name: name.to_owned(), kind, address }).collect()
}
