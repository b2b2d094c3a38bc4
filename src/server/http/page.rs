//! The web page, from the files that `build.rs` has embedded.

use axum::Router;
use axum::http::header::{self, HeaderName};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;

const BASE: &str = "/data-architect/";
/// By their paths, or why there are none.
static FILES: Result<&[(&str, &[u8])], &str> = include!(concat!(env!("OUT_DIR"), "/page.rs"));

pub(super) fn router() -> Router {
    let to_base = || get(async || Redirect::temporary(BASE));
    Router::new()
        .route("/", to_base())
        .route(BASE.trim_end_matches('/'), to_base())
        .route(BASE, get(answer))
        .route(&format!("{BASE}{{*rest}}"), get(answer))
}

/// The page reads its own address, so every path but an asset's gets the same file.
async fn answer(uri: Uri) -> Response {
    let files = match FILES {
        Ok(files) => files,
        Err(cause) => {
            return (StatusCode::NOT_IMPLEMENTED, format!("This Lineal has no web page: {cause}.\n")).into_response();
        }
    };
    let path = uri.path().strip_prefix(BASE).filter(|path| path.starts_with("assets/")).unwrap_or("index.html");
    let Some((_, bytes)) = files.iter().find(|file| file.0 == path) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match path.rsplit('.').next() {
        Some("html") => return index(bytes),
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // An asset's name holds a hash of it.
    (headers(media_type, "public, max-age=31536000, immutable"), *bytes).into_response()
}

/// The nonce lets the editor add its styles.
fn index(bytes: &[u8]) -> Response {
    let nonce = uuid::Uuid::new_v4().simple().to_string();
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self' data: blob:; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    );
    let text = String::from_utf8_lossy(bytes).replace("__CSP_NONCE__", &nonce);
    ([(header::CONTENT_SECURITY_POLICY, policy)], headers("text/html; charset=utf-8", "no-store"), text).into_response()
}

fn headers(media_type: &'static str, caching: &'static str) -> [(HeaderName, &'static str); 5] {
    [
        (header::CONTENT_TYPE, media_type),
        (header::CACHE_CONTROL, caching),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    ]
}
