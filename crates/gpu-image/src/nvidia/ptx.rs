//! Parses PTX's top-level declarations. Function bodies are skipped by matching braces, since the
//! driver checks them.

use super::tokens::{Tokens, is_word};
use crate::cursor::text;
use crate::error::{ReadError, Result};
use crate::{Code, Format, Global, Kernel, Param, ParamKind};

pub(crate) fn is_ptx(bytes: &[u8]) -> bool {
    matches!(Tokens::new(bytes).advance(), Ok(Some(b".version")))
}

pub(crate) fn read(bytes: &[u8]) -> Result<Code> {
    let (source, padding) = bytes.split_at(bytes.iter().take_while(|&&byte| byte != 0).count());
    if padding.iter().any(|&byte| byte != 0) {
        return Err(ReadError::damaged("it has a NUL byte before its end"));
    }
    let mut tokens = Tokens::new(source);
    let mut code = Code::new(Format::Ptx, header(&mut tokens)?);
    let mut address_size = 32;
    while let Some(mut first) = tokens.advance()? {
        let is_extern = first == b".extern";
        while matches!(first, b".extern" | b".visible" | b".weak" | b".common") {
            first = tokens.require()?;
        }
        match first {
            b".address_size" => address_size = tokens.number()?,
            b".target" => _ = target(&mut tokens)?,
            b".file" => {
                tokens.number()?;
                tokens.require()?;
                while tokens.accept(b",")? {
                    tokens.number()?;
                }
            }
            b".entry" => code.kernels.extend(entry(&mut tokens, address_size)?),
            b".global" | b".const" if !is_extern => variables(&mut tokens, &mut code.globals)?,
            b".pragma" => while tokens.require()? != b";" {},
            b";" => {}
            [b'.', ..] => _ = finish_statement(&mut tokens)?,
            _ => return Err(tokens.error("expected a directive")),
        }
    }
    Ok(code)
}

fn header(tokens: &mut Tokens<'_>) -> Result<String> {
    if tokens.require()? != b".version" || !tokens.require()?[0].is_ascii_digit() {
        return Err(tokens.error("expected `.version` and a number"));
    }
    if tokens.require()? != b".target" {
        return Err(tokens.error("expected `.target`"));
    }
    target(tokens)
}

/// Picks the architecture from a list such as `sm_90, debug`.
fn target(tokens: &mut Tokens<'_>) -> Result<String> {
    let mut found = None;
    loop {
        let word = tokens.require()?;
        let number = word.strip_prefix(b"sm_").or_else(|| word.strip_prefix(b"compute_"));
        found = found.or(number.filter(|number| number.len() >= 2));
        if !tokens.accept(b",")? {
            let number = found.ok_or_else(|| tokens.error("`.target` names no architecture"))?;
            return Ok(format!("sm_{}", text(number)?));
        }
    }
}

/// Skips to the end of a statement, and tells whether it had a body.
fn finish_statement(tokens: &mut Tokens<'_>) -> Result<bool> {
    loop {
        match tokens.require()? {
            b";" => return Ok(false),
            b"{" => return tokens.close(b'{', b'}').map(|_| true),
            // A pragma may stand between a kernel's parameters and its body.
            b".pragma" => while tokens.require()? != b";" {},
            _ => {}
        }
    }
}

/// Reads a kernel's definition. Returns `None` for a declaration with no body.
fn entry(tokens: &mut Tokens<'_>, address_size: u64) -> Result<Option<Kernel>> {
    let symbol = tokens.require()?;
    let symbol = name(tokens, symbol)?;
    let mut params = Some(Vec::new());
    if tokens.accept(b"(")? && !tokens.accept(b")")? {
        loop {
            let ty = Type::read(tokens)?;
            let count = dimensions(tokens)?;
            params = params.and_then(|mut list: Vec<Param>| {
                list.push(ty.param(count?, list.last(), address_size)?);
                Some(list)
            });
            match tokens.require()? {
                b"," => {}
                b")" => break,
                _ => return Err(tokens.error("expected `,` or `)` after a parameter")),
            }
        }
    }
    Ok(finish_statement(tokens)?.then_some(Kernel { symbol, params, waits_at_start: false }))
}

fn variables(tokens: &mut Tokens<'_>, globals: &mut Vec<Global>) -> Result<()> {
    let ty = Type::read(tokens)?;
    let mut symbol = ty.first_name;
    loop {
        // The first dimension may be left for the initialiser to give.
        let mut ahead = tokens.clone();
        let is_open = ahead.accept(b"[")? && ahead.accept(b"]")?;
        if is_open {
            *tokens = ahead;
        }
        let mut count = dimensions(tokens)?;
        let end = loop {
            match tokens.require()? {
                b"(" => _ = tokens.close(b'(', b')')?,
                b"{" => {
                    let items = tokens.close(b'{', b'}')?;
                    count = count.and_then(|n| n.checked_mul(if is_open { items } else { 1 }));
                }
                end @ (b"," | b";") => break end,
                _ => {}
            }
        };
        // Textures and samplers have no size, and are not memory.
        if let Some(size) = count.and_then(|count| ty.size()?.checked_mul(count)) {
            globals.push(Global { symbol: name(tokens, symbol)?, size });
        }
        if end == b";" {
            return Ok(());
        }
        symbol = tokens.require()?;
    }
}

fn name(tokens: &Tokens<'_>, token: &[u8]) -> Result<String> {
    if is_word(token[0]) || token[0] == b'%' {
        text(token)
    } else {
        Err(tokens.error("expected a name"))
    }
}

/// The product of the dimensions that follow a name, or `None` if it is unknown or overflows.
fn dimensions(tokens: &mut Tokens<'_>) -> Result<Option<u64>> {
    let mut count = Some(1u64);
    while tokens.accept(b"[")? {
        let length = if tokens.accept(b"]")? {
            None
        } else {
            let length = tokens.number()?;
            tokens.close(b'[', b']')?;
            Some(length)
        };
        count = count.and_then(|count| count.checked_mul(length?));
    }
    Ok(count)
}

/// The type and attributes of a declaration, and the first name that it declares.
#[derive(Default)]
struct Type<'a> {
    /// The letter and the bits of a type such as `.u32`.
    scalar: Option<(u8, u64)>,
    lanes: Option<u64>,
    align: Option<u64>,
    is_pointer: bool,
    first_name: &'a [u8],
}

impl<'a> Type<'a> {
    fn read(tokens: &mut Tokens<'a>) -> Result<Self> {
        let mut ty = Self::default();
        loop {
            match tokens.require()? {
                // After `.ptr` it is the alignment of what is pointed to.
                b".align" if ty.is_pointer => _ = tokens.number()?,
                b".align" => ty.align = Some(tokens.number()?),
                b".ptr" => ty.is_pointer = true,
                b"(" => _ = tokens.close(b'(', b')')?,
                b".f16x2" | b".bf16x2" => ty.scalar = Some((b'b', 32)),
                b".bf16" => ty.scalar = Some((b'f', 16)),
                [b'.', b'v', lanes @ (b'2' | b'4' | b'8')] => {
                    ty.lanes = Some((lanes - b'0').into())
                }
                [b'.', letter @ (b'b' | b'u' | b's' | b'f'), bits @ ..] => {
                    let known =
                        [(&b"8"[..], 8), (b"16", 16), (b"32", 32), (b"64", 64), (b"128", 128)];
                    if let Some(&(_, bits)) = known.iter().find(|(digits, _)| *digits == bits) {
                        ty.scalar = Some((*letter, bits));
                    }
                }
                [b'.', ..] => {}
                first_name => return Ok(Self { first_name, ..ty }),
            }
        }
    }

    fn size(&self) -> Option<u64> {
        Some(self.scalar?.1 / 8 * self.lanes.unwrap_or(1))
    }

    /// Lays out an array of `count` values of this type, after the parameter `before`.
    fn param(&self, count: u64, before: Option<&Param>, address_size: u64) -> Option<Param> {
        let size = u32::try_from(self.size()?.checked_mul(count)?).ok()?;
        let align = u32::try_from(self.align.unwrap_or(1).max(self.size()?)).ok()?;
        let start = before.map_or(Some(0), |before| before.offset.checked_add(before.size))?;
        let kind = match self.scalar? {
            _ if count != 1 || self.lanes.is_some() => ParamKind::Bytes,
            _ if self.is_pointer => ParamKind::Pointer,
            (b'f', _) => ParamKind::Float,
            // Compilers declare pointers as integers of the width of an address.
            (b'u' | b's', bits) if bits < address_size => ParamKind::Integer,
            _ => ParamKind::Bytes,
        };
        Some(Param {
            offset: start.checked_next_multiple_of(align)?,
            size,
            align: Some(align),
            kind,
        })
    }
}
