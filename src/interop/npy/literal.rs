//! The Python literals that npy headers are made of, as Python 2 and 3 print them.
//!
//! The `py_literal` crate does not serve. Its grammar parses the last item of a list twice, so its
//! time is exponential in a header's nesting. It also refuses Python 2's `3L` and `u'…'`, and
//! brings in a parser generator and big integers.

/// Records nest, but no real one comes near this. It bounds the recursion.
const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) enum Literal<'a> {
    /// What lies between the quotes, with its escapes as they are.
    Text(&'a str),
    /// A number, or a name such as `True`.
    Word(&'a str),
    /// A tuple or a list, and its source.
    Sequence(Vec<Literal<'a>>, &'a str),
    Dict(Vec<(Literal<'a>, Literal<'a>)>),
}

/// The one literal that `text` holds.
pub(super) fn parse(text: &str) -> Result<Literal<'_>, String> {
    let mut parser = Parser { text, rest: text };
    let literal = parser.literal(0)?;
    parser.skip_space();
    if parser.rest.is_empty() { Ok(literal) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        format!("expected {what} at byte {}", self.text.len() - self.rest.len())
    }

    /// Some writers pad with zeros.
    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\0');
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.skip_space();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, len: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    fn literal(&mut self, depth: usize) -> Result<Literal<'a>, String> {
        if depth > MAX_DEPTH {
            return Err(self.expected("less nesting"));
        }
        self.skip_space();
        let start = self.rest;
        for (open, close) in [('(', ')'), ('[', ']')] {
            if self.eat(open) {
                let items = self.items(close, |parser| parser.literal(depth + 1))?;
                return Ok(Literal::Sequence(items, &start[..start.len() - self.rest.len()]));
            }
        }
        if self.eat('{') {
            return self.items('}', |parser| parser.entry(depth + 1)).map(Literal::Dict);
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
        let word = self.take(start.len() - start.trim_start_matches(is_in_word).len());
        match (word, self.rest.chars().next()) {
            ("" | "u" | "b", Some(quote @ ('\'' | '"'))) => self.quoted(quote),
            ("", _) => Err(self.expected("a value")),
            _ => Ok(Literal::Word(word)),
        }
    }

    fn quoted(&mut self, quote: char) -> Result<Literal<'a>, String> {
        let mut chars = self.rest.char_indices().skip(1);
        while let Some((at, c)) = chars.next() {
            if c == quote {
                return Ok(Literal::Text(&self.take(at + 1)[1..at]));
            }
            if c == '\\' {
                chars.next();
            }
        }
        Err(self.expected("a string that ends"))
    }

    fn entry(&mut self, depth: usize) -> Result<(Literal<'a>, Literal<'a>), String> {
        let key = self.literal(depth)?;
        if self.eat(':') { Ok((key, self.literal(depth)?)) } else { Err(self.expected("`:`")) }
    }

    /// A comma list, which may end in a comma, and its closing bracket.
    fn items<T>(
        &mut self,
        close: char,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }
}
