//! The files that are part of a graph's definition, found without compiling it.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::{Attributes, Document, Quotes, local_path};
use crate::error::{Excerpt, Source};

/// The path of an import, in either language of scripts. Code whose parameters have no values may not parse.
static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\b(?:import|from)\s*["']([^"'\n]+)["']"#).expect("a valid pattern"));

impl Document {
    /// Those of metadata, parameters, settings and code, and not its data. What cannot be read is passed over.
    pub fn included_files(&self) -> Vec<PathBuf> {
        let (mut found, mut waiting) = (self.parameters.files.clone(), vec![&self.root]);
        while let Some(element) = waiting.pop() {
            waiting.extend(&element.children);
            let texts = element.attributes.iter().map(|(_, value)| value).chain([&element.text]);
            found.extend(texts.flat_map(|text| self.imports(text)));
            let Ok(attributes) = Attributes::of(element, &self.parameters) else { continue };
            let is_included = |name: &str| match name {
                "fileurl" => element.is("Metadata"),
                _ => name.ends_with("url") || name.ends_with("config"),
            };
            let urls = attributes.peek_all(is_included);
            found.extend(urls.iter().filter_map(|url| Some(self.project.join(local_path(url).ok()?))));
        }
        let mut files = Vec::new();
        while let Some(path) = found.pop() {
            for file in matching(path) {
                if !files.contains(&file) {
                    let source = Source::read(&file, |_| encoding_rs::UTF_8);
                    found.extend(source.iter().flat_map(|source| self.imports(&source.text)));
                    files.push(file);
                }
            }
        }
        files
    }

    fn imports(&self, code: &str) -> Vec<PathBuf> {
        let filled = |path: &str| self.parameters.fill_in(&Excerpt::named("import", path), Quotes::None).ok();
        IMPORT.captures_iter(code).filter_map(|import| Some(self.project.join(&*filled(&import[1])?))).collect()
    }
}

/// A parameter without a value is a `*` here. A file of which nothing is known is not looked for.
fn matching(path: PathBuf) -> Vec<PathBuf> {
    let text = path.to_string_lossy().replace("**", "*");
    if !text.contains('*') || path.ends_with("*") {
        return vec![path];
    }
    let pattern = text.split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*");
    glob::glob(&pattern).into_iter().flatten().flatten().collect()
}
