//! Takes chosen fields out of JSON in one pass, and only checks the rest.

use std::ops::Range;

use datafusion::arrow::array::{StringArray, StringBuilder};

use super::json::{self, utf8, write_compact};
use super::scanner::Scanner;

/// A tree of the names that lead to the fields.
#[derive(Debug, Default)]
pub(crate) struct Paths {
    root: Branch,
    count: usize,
    /// A name in another letter case then counts, unless the exact one is there too.
    pub ignores_case: bool,
}

#[derive(Debug, Default)]
struct Branch {
    column: Option<usize>,
    /// Its own column and those of all below it.
    columns: Vec<usize>,
    children: Vec<(String, Branch)>,
}

pub(crate) struct Extracted {
    /// The JSON text of each field. Null where it is missing, or the body is at fault.
    pub columns: Vec<StringArray>,
    /// In the order of the rows.
    pub faults: Vec<(usize, String)>,
    /// Whether a body has a field at its top that no path starts with.
    pub strays: Vec<(usize, String)>,
}

struct Pass {
    found: Vec<Option<Range<usize>>>,
    ignores_case: bool,
    notes_strays: bool,
    stray: Option<String>,
    /// The name that was looked for in an array.
    misplaced: Option<String>,
}

impl Paths {
    /// Gives the number of its column.
    pub fn add(&mut self, path: &[impl AsRef<str>]) -> usize {
        let column = self.root.add(path, self.count);
        self.count = self.count.max(column + 1);
        column
    }

    pub fn extract<'b>(
        &self,
        bodies: impl ExactSizeIterator<Item = Option<&'b [u8]>>,
        notes_strays: bool,
    ) -> Extracted {
        let rows = bodies.len();
        let mut columns: Vec<_> = (0..self.count).map(|_| StringBuilder::with_capacity(rows, rows * 16)).collect();
        let (mut faults, mut strays, mut compact) = (Vec::new(), Vec::new(), String::new());
        let mut pass = Pass {
            found: vec![None; self.count],
            ignores_case: self.ignores_case,
            notes_strays,
            stray: None,
            misplaced: None,
        };
        for (row, body) in bodies.enumerate() {
            let text = body.map_or(Ok(""), |body| self.find(body, &mut pass)).unwrap_or_else(|cause| {
                faults.push((row, cause));
                pass.found.fill(None);
                ""
            });
            strays.extend(pass.stray.take().map(|name| (row, name)));
            for (column, range) in columns.iter_mut().zip(&mut pass.found) {
                match range.take().map(|range| &text[range]) {
                    Some(container) if container.starts_with(['{', '[']) => {
                        compact.clear();
                        write_compact(container, &mut compact);
                        column.append_value(&compact);
                    }
                    value => column.append_option(value),
                }
            }
        }
        Extracted { columns: columns.iter_mut().map(StringBuilder::finish).collect(), faults, strays }
    }

    fn find<'b>(&self, body: &'b [u8], pass: &mut Pass) -> Result<&'b str, String> {
        let text = utf8(body)?;
        let mut scanner = Scanner::new(text);
        if self.root.visit(&mut scanner, pass, 0).is_some() && scanner.peek().is_none() {
            return Ok(text);
        }
        let name = pass.misplaced.take().unwrap_or_default();
        Err(json::parse(text)
            .err()
            .unwrap_or_else(|| format!("an array stands where an object with `{name}` is expected")))
    }
}

impl Branch {
    fn add(&mut self, path: &[impl AsRef<str>], unused: usize) -> usize {
        let column = match path.split_first() {
            None => *self.column.get_or_insert(unused),
            Some((name, rest)) => {
                let position = self.children.iter().position(|child| child.0 == name.as_ref()).unwrap_or_else(|| {
                    self.children.push((name.as_ref().to_owned(), Self::default()));
                    self.children.len() - 1
                });
                self.children[position].1.add(rest, unused)
            }
        };
        self.columns.extend((column == unused).then_some(column));
        column
    }

    #[inline(always)]
    fn visit(&self, scanner: &mut Scanner<'_>, pass: &mut Pass, depth: usize) -> Option<()> {
        let (first, start) = (scanner.peek()?, scanner.at);
        match (first, self.children.first()) {
            (b'{', Some(_)) => self.visit_fields(scanner, pass, depth)?,
            (b'[', Some((name, _))) => {
                pass.misplaced = Some(name.clone());
                return None;
            }
            _ => scanner.value(depth)?,
        }
        self.column.iter().for_each(|&column| pass.found[column] = Some(start..scanner.at));
        Some(())
    }

    fn visit_fields(&self, scanner: &mut Scanner<'_>, pass: &mut Pass, depth: usize) -> Option<()> {
        scanner.each(b'}', |scanner| {
            let (quoted, is_plain) = scanner.name()?;
            let decoded;
            let name = if is_plain {
                &quoted[1..quoted.len() - 1]
            } else {
                decoded = serde_json::from_slice::<String>(quoted).ok()?;
                decoded.as_bytes()
            };
            let Some(child) = self.child(name, pass) else {
                if depth == 0 && pass.notes_strays {
                    pass.stray.get_or_insert_with(|| String::from_utf8_lossy(name).into_owned());
                }
                return scanner.value(depth + 1);
            };
            // The last of two equal keys counts, whole.
            child.columns.iter().for_each(|&column| pass.found[column] = None);
            child.visit(scanner, pass, depth + 1)
        })
    }

    #[inline(always)]
    fn child(&self, name: &[u8], pass: &Pass) -> Option<&Self> {
        // The first letter spares most comparisons a call.
        let exact =
            self.children.iter().find(|(own, _)| own.as_bytes().first() == name.first() && own.as_bytes() == name);
        let alike = || {
            let is_free = |child: &Self| child.columns.iter().all(|&column| pass.found[column].is_none());
            self.children.iter().find(|(own, child)| own.as_bytes().eq_ignore_ascii_case(name) && is_free(child))
        };
        if exact.is_none() && pass.ignores_case { alike() } else { exact }.map(|child| &child.1)
    }
}
