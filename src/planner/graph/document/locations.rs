//! How a secret that names files comes to be shown.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::shown_path;
use crate::project::file_name_in;

/// A shorter piece would be found in other names.
const LEAST_BYTES: usize = 4;

/// The value itself, and each path in it: unwrapped, from the project's folder or the working one, and with a `*` or a
/// partition's name in the place of `#` and `$`.
pub(super) fn spellings(value: &str, project: &Path) -> Vec<String> {
    static AROUND_PATHS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r";|\bg?zip:\(|\)#?|\bfile:(//)?").expect("the pattern is fixed"));
    static MARKS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"#+|\$+").expect("the pattern is fixed"));
    let is_wrapped = value.contains("file:") || value.contains("zip:(");
    let is_path = |piece: &&str| is_wrapped || piece.contains(['/', '.']);
    let tidied = |path: &str| [file_name_in(project, path), shown_path(&project.join(path))];
    let mut all = vec![MARKS.replace_all(value, "*").into_owned()];
    for path in AROUND_PATHS.split(value).chain([value]).map(str::trim).filter(is_path) {
        let start = MARKS.split(path).next().filter(|start| !start.ends_with('/')).unwrap_or(path);
        for form in [path, start, &MARKS.replace_all(path, "*")].into_iter().filter(|form| form.len() >= LEAST_BYTES) {
            all.push(form.trim_start_matches("./").trim_start_matches("../").to_owned());
            all.extend(tidied(form));
        }
    }
    all.retain(|spelling| spelling.len() >= LEAST_BYTES);
    // The whole value is masked however short it is, or becomes.
    all.extend(value.contains('/').then(|| tidied(value)).into_iter().flatten());
    all.push(value.to_owned());
    all
}
