//! Builds `web/`, and lists its files for `src/server/http/page.rs` to embed. If it cannot, the page says why.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What `vite build` reads.
const INPUTS: [&str; 7] =
    ["package.json", "package-lock.json", ".npmrc", "index.html", "vite.config.ts", "tsconfig.json", "src"];

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    println!("cargo::rerun-if-env-changed=LINEAL_PAGE_DIR");
    let page = match env::var_os("LINEAL_PAGE_DIR") {
        _ if env::var_os("CARGO_FEATURE_WEB").is_none() => Err("it was built without the feature `web`".to_owned()),
        Some(built) => {
            println!("cargo::rerun-if-changed={}", built.display());
            let unread = |cause| io::Error::other(format!("LINEAL_PAGE_DIR is {}: {cause}", built.display()));
            Ok(fs::canonicalize(&built).map_err(unread)?)
        }
        None => build(&out).inspect_err(|cause| {
            // So that the next build tries again, once Node.js is there.
            println!("cargo::rerun-if-env-changed=PATH");
            println!("cargo::warning=the web page is left out: {cause}");
        }),
    };
    let table = match page {
        Ok(folder) => {
            let entry = |path: &PathBuf| {
                format!("({:?}, include_bytes!({path:?})),", path.strip_prefix(&folder).unwrap_or(path))
            };
            format!("Ok(&[{}])", files_under(&folder)?.iter().map(entry).collect::<String>())
        }
        Err(cause) => format!("Err({cause:?})"),
    };
    fs::write(out.join("page.rs"), table)
}

/// In a copy, since a build script must not write among the sources.
fn build(out: &Path) -> Result<PathBuf, String> {
    let (copy, built, installed) = (out.join("web"), out.join("page"), out.join("web/node_modules/.installed"));
    copy_inputs(&copy).map_err(|cause| format!("web/ could not be copied: {cause}"))?;
    let lock = fs::read(copy.join("package-lock.json")).unwrap_or_default();
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&copy, &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::write(&installed, lock).map_err(|cause| cause.to_string())?;
    }
    npm(&copy, &["run", "build", "--", "--emptyOutDir", "--outDir", &built.to_string_lossy()]).map(|()| built)
}

fn copy_inputs(copy: &Path) -> io::Result<()> {
    if copy.join("src").exists() {
        fs::remove_dir_all(copy.join("src"))?;
    }
    for input in INPUTS.map(|name| Path::new("web").join(name)) {
        println!("cargo::rerun-if-changed={}", input.display());
        for file in files_under(&input)? {
            let target = copy.join(file.strip_prefix("web").unwrap_or(&file));
            fs::create_dir_all(target.parent().unwrap_or(copy))?;
            fs::copy(&file, target)?;
        }
    }
    Ok(())
}

fn files_under(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<(), String> {
    let missing = |_| "npm was not found; install Node.js 20.19 or newer, and build Lineal again".to_owned();
    let output = Command::new("npm").args(arguments).current_dir(folder).output().map_err(missing)?;
    if output.status.success() {
        return Ok(());
    }
    String::from_utf8_lossy(&output.stderr).lines().take(30).for_each(|line| println!("cargo::warning={line}"));
    Err(format!("`npm {}` failed; it needs Node.js 20.19 or newer, and the npm registry", arguments[..2].join(" ")))
}
