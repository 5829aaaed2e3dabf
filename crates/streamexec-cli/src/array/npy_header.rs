//! The Python dictionary at the start of an `.npy` file.
//!
//! It is read here, not by a library, to accept what Python 2 wrote and to check every length
//! against the file before using it.

use anyhow::{Context, Result, anyhow, bail, ensure};

/// What the dictionary says.
#[derive(Debug, PartialEq, Eq)]
pub struct Header {
    /// NumPy's type string, such as `<f4`.
    pub descr: String,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl Header {
    pub fn parse(text: &str) -> Result<Self> {
        let mut rest = Cursor(text);
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        rest.expect("{")?;
        while !rest.eat("}") {
            let key = rest.string()?;
            rest.expect(":")?;
            match key {
                "descr" if rest.eat("[") => bail!(
                    "it holds a structured array, which is not supported\n  \
                     help: save each field as an array of its own"
                ),
                "descr" => descr = Some(rest.string()?.to_owned()),
                "fortran_order" => fortran_order = Some(rest.boolean()?),
                "shape" => shape = Some(rest.lengths()?),
                _ => bail!("its header is damaged: it has the unknown key {key:?}"),
            }
            rest.separator("}")?;
        }
        let missing = |key| format!("its header is damaged: it has no `{key}`");
        Ok(Self {
            descr: descr.with_context(|| missing("descr"))?,
            fortran_order: fortran_order.with_context(|| missing("fortran_order"))?,
            shape: shape.with_context(|| missing("shape"))?,
        })
    }

    /// The dictionary as NumPy writes it.
    pub fn to_text(&self) -> String {
        let lengths: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let shape = lengths.join(", ") + if lengths.len() == 1 { "," } else { "" };
        let order = if self.fortran_order { "True" } else { "False" };
        format!("{{'descr': '{}', 'fortran_order': {order}, 'shape': ({shape}), }}", self.descr)
    }
}

/// The text that is still to be read.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expected(&self, what: &str) -> anyhow::Error {
        let place: String = self.0.chars().take(16).collect();
        anyhow!("its header is damaged: expected {what} at {:?}", place.trim_end())
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Takes the comma after an item, which the last item may lack.
    fn separator(&mut self, close: &str) -> Result<()> {
        ensure!(self.eat(",") || self.0.starts_with(close), self.expected("`,`"));
        Ok(())
    }

    fn string(&mut self) -> Result<&'a str> {
        self.eat("u");
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let parts = quote.and_then(|quote| self.0.split_once(quote));
        let (text, rest) = parts.ok_or_else(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(text)
    }

    fn boolean(&mut self) -> Result<bool> {
        let value = self.eat("True");
        ensure!(value || self.eat("False"), self.expected("`True` or `False`"));
        Ok(value)
    }

    fn lengths(&mut self) -> Result<Vec<usize>> {
        self.expect("(")?;
        let mut lengths = Vec::new();
        while !self.eat(")") {
            let rest = self.0.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &self.0[..self.0.len() - rest.len()];
            lengths.push(digits.parse().map_err(|_| self.expected("a length"))?);
            self.0 = rest;
            // Python 2 marks its long integers.
            self.eat("L");
            self.separator(")")?;
        }
        Ok(lengths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_header_means_the_same() {
        let expected = Header { descr: "<f4".into(), fortran_order: true, shape: vec![3, 4] };
        for text in [
            &expected.to_text(),
            "{'descr': '<f4', 'fortran_order': True, 'shape': (3L, 4L), }   \n",
            "{u'descr': u'<f4', u'fortran_order': True, u'shape': (3, 4,)}",
            " {\"shape\":(3,4),\n\t\"fortran_order\" : True,\"descr\":\"<f4\"}",
        ] {
            assert_eq!(Header::parse(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_bad_header_is_refused_with_its_cause() {
        for (text, cause) in [
            ("{'descr': '<f4', 'shape': (3,)}", "no `fortran_order`"),
            ("{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (3,)}", "structured"),
            ("{'shape': (-3,)}", "expected a length"),
            ("{'shape': (99999999999999999999999,)}", "expected a length"),
            ("{'shape': (3 4)}", "expected `,`"),
            ("{'fortran_order': 1}", "`True` or `False`"),
            ("{'descr': '<f4", "expected a string"),
        ] {
            let error = Header::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
