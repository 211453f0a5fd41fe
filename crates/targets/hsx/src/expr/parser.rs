//! The grammar of expressions. Each rule yields a typed expression, so there is no syntax tree.

use std::ops::Range;

use hsx_protocol::{ErrorCode, Result};

use super::lexer::{Kind, Mistake, Token, tokens};
use super::node::{Node, Operator};
use super::scope::Scope;
use super::typed::{Checked, Expr, Operand};
use super::types::{Scalar, Type};
use crate::info::ProgramInfo;

/// These bound the height of the tree, which is walked recursively.
const MAX_TOKENS: usize = 512;
const MAX_NESTING: usize = 64;

pub struct Compiled {
    pub expr: Expr,
    /// If it uses locals: the code in which all of them are where it looks for them.
    pub valid_in: Option<Range<u32>>,
}

/// `a.b` is one token, but makes as high a tree as the three of `a->b`.
fn weight(token: &Token) -> usize {
    if token.kind == Kind::Name { 1 + 2 * token.text.matches('.').count() } else { 1 }
}

pub fn compile(source: &str, info: &ProgramInfo, scope: Scope) -> Result<Compiled> {
    let parse = || {
        let mut parser =
            Parser { tokens: tokens(source)?, next: 0, nesting: 0, info, scope, valid_in: None };
        // The end is a token too.
        if parser.tokens.iter().map(weight).sum::<usize>() > MAX_TOKENS + 1 {
            return Err((0, format!("an expression may have {MAX_TOKENS} tokens at most")));
        }
        let expr = parser.expression()?;
        match parser.peek() {
            Token { kind: Kind::End, .. } => Ok(Compiled { expr, valid_in: parser.valid_in }),
            Token { text: "=", at, .. } => {
                Err((*at, "'=' is not allowed here; compare with '=='".to_owned()))
            }
            _ => Err(parser.expected("an operator")),
        }
    };
    parse().map_err(|(at, why): Mistake| {
        let is_whole =
            at == 0 && !source.contains(|c: char| c.is_ascii_punctuation() && !"_$.".contains(c));
        let column = source[..at].chars().count() + 1;
        ErrorCode::BadExpression.because(if is_whole {
            why
        } else {
            format!("column {column}: {why}")
        })
    })
}

/// A node that is not zero if the condition holds.
pub fn compile_condition(source: &str, info: &ProgramInfo, scope: Scope) -> Result<Node> {
    let in_condition =
        |error: hsx_protocol::Error| error.code.because(format!("in the condition, {error}"));
    compile(source, info, scope).map(|compiled| compiled.expr.truth()).map_err(in_condition)
}

enum Infix {
    Both,
    Either,
    Repeat,
    Plain(Operator),
}

/// With its precedence; a higher one binds more tightly.
fn infix(text: &str) -> Option<(u8, Infix)> {
    use Infix::*;
    use Operator::*;
    Some(match text {
        "||" => (1, Either),
        "&&" => (2, Both),
        "|" => (3, Plain(Or)),
        "^" => (4, Plain(Xor)),
        "&" => (5, Plain(And)),
        "==" => (6, Plain(Equal)),
        "!=" => (6, Plain(NotEqual)),
        "<" => (7, Plain(Less)),
        "<=" => (7, Plain(LessOrEqual)),
        ">" => (7, Plain(Greater)),
        ">=" => (7, Plain(GreaterOrEqual)),
        "<<" => (8, Plain(ShiftLeft)),
        ">>" => (8, Plain(ShiftRight)),
        "@" => (9, Repeat),
        "+" => (10, Plain(Add)),
        "-" => (10, Plain(Subtract)),
        "*" => (11, Plain(Multiply)),
        "/" => (11, Plain(Divide)),
        "%" => (11, Plain(Remainder)),
        _ => return None,
    })
}

type Parsed<T> = std::result::Result<T, Mistake>;

fn located<T>(at: usize, checked: Checked<T>) -> Parsed<T> {
    checked.map_err(|why| (at, why))
}

fn integer(value: i64) -> Expr {
    Expr::constant(value, Type::INT)
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: usize,
    info: &'a ProgramInfo,
    scope: Scope,
    valid_in: Option<Range<u32>>,
}

impl<'a> Parser<'a> {
    /// The end stays in view, even if a damaged symbol file has a type by its empty name.
    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("'{text}'"))) }
    }

    fn expected(&self, what: &str) -> Mistake {
        match self.peek() {
            Token { kind: Kind::End, at, .. } => (*at, format!("expected {what}")),
            Token { text, at, .. } => (*at, format!("expected {what}, found '{text}'")),
        }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        if self.nesting == MAX_NESTING {
            return Err((
                self.peek().at,
                format!("an expression may nest {MAX_NESTING} deep at most"),
            ));
        }
        self.nesting += 1;
        rule(self).inspect(|_| self.nesting -= 1)
    }

    fn expression(&mut self) -> Parsed<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::expression)?;
        self.expect(":")?;
        Ok(Expr::choose(condition, then, self.nested(Self::expression)?))
    }

    /// Takes operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expr> {
        let mut left = self.unary()?;
        while let Some((precedence, infix)) =
            infix(self.peek().text).filter(|(precedence, _)| *precedence > floor)
        {
            let at = self.peek().at;
            self.next += 1;
            let right = self.binary(precedence)?;
            left = match (infix, &right.operand) {
                (Infix::Both, _) => {
                    Expr::choose(left, right.compared_with_zero(Operator::NotEqual), integer(0))
                }
                (Infix::Either, _) => {
                    Expr::choose(left, integer(1), right.compared_with_zero(Operator::NotEqual))
                }
                (Infix::Repeat, &Operand::Value(Node::Constant(count))) => {
                    located(at, left.repeated(count.try_into().unwrap_or(0)))?
                }
                (Infix::Repeat, _) => return Err((at, "'@' takes a plain number".to_owned())),
                (Infix::Plain(operator), _) => located(at, Expr::binary(operator, left, right))?,
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        if let Some(ty) = self.type_in_parentheses()? {
            if ty.is_aggregate() {
                return Err((
                    self.peek().at,
                    format!("nothing converts to a {ty}; cast to a pointer to one"),
                ));
            }
            return Ok(self.nested(Self::unary)?.cast(ty));
        }
        let Token { text, at, .. } = *self.peek();
        if !matches!(text, "-" | "+" | "!" | "~" | "*" | "&" | "sizeof") {
            return self.postfix();
        }
        self.next += 1;
        if text == "sizeof"
            && let Some(ty) = self.type_in_parentheses()?
        {
            return Ok(integer(ty.size().into()));
        }
        let operand = self.nested(Self::unary)?;
        let result = match (text, &operand.operand) {
            ("-", &Operand::Value(Node::Constant(value))) if operand.ty == Type::INT => {
                Ok(integer((value as i32).wrapping_neg().into()))
            }
            // The digits of -2147483648 are too large for an `int` by themselves.
            ("-", &Operand::Value(Node::Constant(value @ 0x8000_0000..)))
                if operand.ty == Type::UNSIGNED =>
            {
                Ok(Expr::constant(-value, Type::Number(Scalar::Signed(8))))
            }
            ("-", _) => Expr::binary(Operator::Multiply, operand, integer(-1)),
            ("~", _) => Expr::binary(Operator::Xor, operand, integer(-1)),
            ("!", _) => Ok(operand.compared_with_zero(Operator::Equal)),
            ("*", _) => operand.dereference(),
            ("&", _) => operand.address(),
            ("sizeof", _) => Ok(integer(operand.ty.size().into())),
            _ => Ok(operand),
        };
        located(at, result)
    }

    fn type_in_parentheses(&mut self) -> Parsed<Option<Type>> {
        if self.peek().text != "(" {
            return Ok(None);
        }
        let texts = self.tokens[self.next + 1..].iter().map(|token| token.text);
        let mut words: Vec<&str> =
            texts.clone().take_while(|word| Type::is_type_word(word)).collect();
        let mut ty = Type::from_words(&words);
        if ty.is_none() {
            let mut rest = texts.skip(words.len());
            let first = rest.next().unwrap_or_default();
            let tag = rest.next().filter(|_| matches!(first, "struct" | "union" | "enum"));
            let name = tag.map_or(first.into(), |tag| format!("{first} {tag}"));
            ty = self.info.types.named(&name, self.scope.source(self.info));
            if ty.is_none() && tag.is_some() {
                return Err((
                    self.peek().at,
                    format!("no variable of the program has to do with a {name}"),
                ));
            }
            words.extend([first].into_iter().chain(tag));
        }
        // A variable may be called `half`.
        let Some(mut ty) = ty.filter(|_| !self.scope.has_variable(self.info, words[0])) else {
            return Ok(None);
        };
        self.next += 1 + words.len();
        while self.eat("*") {
            ty = ty.pointer();
        }
        self.expect(")").map(|()| Some(ty))
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let mut expr = self.primary()?;
        loop {
            let at = self.peek().at;
            // A name may hold dots, as a label's does, so `.a.b` is one token.
            if self.eat("->") || self.eat(".") || self.peek().text.starts_with('.') {
                let Token { kind: Kind::Name, text, .. } = *self.peek() else {
                    return Err(self.expected("a member's name"));
                };
                self.next += 1;
                expr = self.members(at, expr, text.strip_prefix('.').unwrap_or(text))?;
                continue;
            }
            if !self.eat("[") {
                return Ok(expr);
            }
            expr = located(at, expr.index(self.nested(Self::expression)?))?;
            self.expect("]")?;
        }
    }

    fn members(&self, at: usize, whole: Expr, path: &str) -> Parsed<Expr> {
        located(
            at,
            path.split('.').try_fold(whole, |expr, name| self.info.types.member_of(expr, name)),
        )
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let Token { kind, text, at } = self.peek().clone();
        match (kind, text) {
            (Kind::Literal(literal), _) => {
                self.next += 1;
                Ok(literal)
            }
            (Kind::Name, name) => {
                self.next += 1;
                let is_variable = |name| self.scope.has_variable(self.info, name);
                let is_whole = is_variable(name) || self.info.labels.contains_key(name);
                let parts =
                    name.split_once('.').filter(|(first, _)| !is_whole && is_variable(first));
                let name = parts.map_or(name, |(first, _)| first);
                let meaning = located(at, self.scope.look_up(self.info, name))?;
                if let Some(new) = meaning.valid_in {
                    let old = self.valid_in.take().unwrap_or(new.clone());
                    self.valid_in = Some(old.start.max(new.start)..old.end.min(new.end));
                }
                match parts {
                    Some((_, path)) => self.members(at, meaning.expr, path),
                    None => Ok(meaning.expr),
                }
            }
            (_, "(" | "[") => {
                self.next += 1;
                let inner = self.nested(Self::expression)?;
                self.expect(if text == "(" { ")" } else { "]" })?;
                // `[r7-4]` is a word of memory, as in assembly.
                if text == "(" {
                    Ok(inner)
                } else {
                    located(at, inner.cast(Type::UNSIGNED).dereference())
                }
            }
            _ => Err(self.expected("a value")),
        }
    }
}
