//! The code between WebAssembly and the machine: operations on words, with as many temporaries as they like.
//!
//! Nothing is ever moved past anything else, so each step keeps its place in the source.

use hsx_image::isa::Opcode;

pub type Temp = u32;
pub type Label = u32;
/// An index of the module's functions, imports first.
pub type FunctionId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Temp(Temp),
    Const(u32),
    /// An address in the function's own frame, counted from its top.
    Frame(i32),
    /// An address in the code, which only the layout will tell.
    Function(FunctionId),
}

impl Value {
    pub fn temp(self) -> Option<Temp> {
        if let Self::Temp(temp) = self { Some(temp) } else { None }
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Self::Function(id) = self { Some(id) } else { None }
    }
}

/// `Below` is unsigned. With four operands it compares two wide numbers, the low words first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equal,
    NotEqual,
    Below,
    NotBelow,
    Less,
    NotLess,
}

impl Relation {
    pub fn negated(self) -> Self {
        use Relation::*;
        [NotEqual, Equal, NotBelow, Below, NotLess, Less][self as usize]
    }

    pub fn holds(self, a: u32, b: u32) -> bool {
        let is_so = [a == b, a < b, (a as i32) < b as i32][self as usize / 2];
        is_so == (self as usize).is_multiple_of(2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    Function(FunctionId),
    /// Its address is the last operand.
    Indirect,
    /// Its arguments go in the registers from `first` on, and its results come from R0 on.
    Service {
        number: u16,
        first: u8,
    },
    Break(u8),
}

/// A word of one of WebAssembly's locals, in which debug information says that variables are.
pub type Cell = (u32, u8);

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Its results are the parameters.
    Entry,
    Move,
    Machine(Opcode),
    /// The high word of a wide sum or difference, of the operands low, low, high, high.
    Carrying(Opcode),
    /// 1 or 0.
    Test(Relation),
    /// The first operand if the relation holds of those after the second, and else the second.
    Select(Relation),
    Load(Opcode, u32),
    /// At the first operand.
    Store(Opcode, u32),
    Call(Callee),
    /// No code: from here on the cell has the value of each operand. None of them is needed for that.
    Note(Cell),
    /// No code: its operands last until here, for a debugger.
    Keep,
    Label(Label),
    Jump(Label),
    Branch(Relation, Label),
    /// The operand is known to be an index of the labels.
    Switch(Vec<Label>),
    Return,
    Trap,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: Kind,
    pub results: Vec<Temp>,
    pub operands: Vec<Value>,
    /// The offset in WebAssembly's code, by which DWARF knows it.
    pub origin: u32,
}

impl Step {
    pub fn temps(&self) -> impl Iterator<Item = Temp> {
        self.operands.iter().filter_map(|operand| operand.temp())
    }

    pub fn targets(&self) -> &[Label] {
        match &self.kind {
            Kind::Jump(label) | Kind::Branch(_, label) => std::slice::from_ref(label),
            Kind::Switch(labels) => labels,
            _ => &[],
        }
    }

    pub fn falls_through(&self) -> bool {
        !matches!(self.kind, Kind::Jump(_) | Kind::Switch(_) | Kind::Return | Kind::Trap)
    }

    /// Whether it can go if nobody wants its result. A division may fault, but C does not promise that.
    pub fn is_pure(&self) -> bool {
        use Kind::*;
        matches!(self.kind, Move | Machine(_) | Carrying(_) | Test(_) | Select(_) | Load(..))
    }
}

#[derive(Debug, Default)]
pub struct Body {
    pub steps: Vec<Step>,
    pub temps: u32,
    pub labels: u32,
    /// Of what clang keeps in memory. Its top is aligned.
    pub frame_bytes: u32,
    pub frame_alignment: u32,
}

/// Why a function cannot be translated, at an origin.
pub type Refusal = (u32, String);
