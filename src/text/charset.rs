use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Charset {
    /// The characters up to a code, one byte each: US-ASCII and ISO-8859-1.
    /// The web's tables, which `encoding_rs` follows, read both as windows-1252.
    UpTo(u8),
    /// As Java has it: big-endian, and written with a byte order mark.
    Utf16,
    Other(&'static Encoding),
}

impl Charset {
    pub const UTF_8: Self = Self::Other(encoding_rs::UTF_8);

    pub fn parse(name: &str) -> Result<Self, String> {
        let label = name.trim().to_ascii_lowercase().replace('_', "-");
        match label.as_str() {
            "iso-8859-1" | "iso8859-1" | "latin1" => Ok(Self::UpTo(u8::MAX)),
            "utf-16" => Ok(Self::Utf16),
            "us-ascii" | "ascii" => Ok(Self::UpTo(127)),
            _ => Encoding::for_label_no_replacement(label.as_bytes())
                .map(Self::Other)
                .ok_or(format!("unknown charset `{name}`")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::UpTo(u8::MAX) => "ISO-8859-1",
            Self::UpTo(_) => "US-ASCII",
            Self::Utf16 => "UTF-16",
            Self::Other(encoding) => encoding.name(),
        }
    }

    /// What a file starts with.
    pub fn mark(self) -> &'static [u8] {
        if self == Self::Utf16 { b"\xFE\xFF" } else { b"" }
    }

    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Utf16 => Self::Other(encoding_rs::UTF_16BE).decode(bytes),
            Self::UpTo(_) => encoding_rs::mem::decode_latin1(bytes),
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
    }

    /// The text in this charset, or the first character that the charset lacks.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        match self {
            Self::Utf16 => Self::Other(encoding_rs::UTF_16BE).encode(text),
            Self::UpTo(last) => {
                text.chars().map(|c| u8::try_from(c).ok().filter(|&code| code <= last).ok_or(c)).collect()
            }
            Self::Other(encoding) if encoding == encoding_rs::UTF_16LE => {
                Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Self::Other(encoding) if encoding == encoding_rs::UTF_16BE => {
                Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect())
            }
            Self::Other(encoding) => {
                let mut encoder = encoding.new_encoder();
                let mut out = Vec::with_capacity(
                    encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(0),
                );
                match encoder.encode_from_utf8_to_vec_without_replacement(text, &mut out, true).0 {
                    EncoderResult::Unmappable(character) => Err(character),
                    _ => Ok(out),
                }
            }
        }
    }
}
