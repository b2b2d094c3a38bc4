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
    let mut all = Vec::new();
    for path in AROUND_PATHS.split(value).chain([value]).map(str::trim).filter(|path| path.contains(['/', '.'])) {
        let start = MARKS.split(path).next().filter(|start| !start.ends_with('/')).unwrap_or(path);
        for form in [path, start, &MARKS.replace_all(path, "*")].into_iter().filter(|form| form.len() >= LEAST_BYTES) {
            let below = form.trim_start_matches("./").trim_start_matches("../").to_owned();
            all.extend([below, file_name_in(project, form), shown_path(&project.join(form))]);
        }
    }
    all.retain(|spelling| spelling.len() >= LEAST_BYTES);
    all.push(value.to_owned());
    all
}
