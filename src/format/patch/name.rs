//! File names: any bytes on disk, a `String` in a tree, and quoted in a patch.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use gix_quote::ansi_c;

/// A byte that is not UTF-8 is held as this private-use character plus its value.
const STRAY_BYTES: u32 = 0x10_FE00;

fn stray_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STRAY_BYTES)?).ok()
}

pub fn from_bytes(bytes: &[u8]) -> String {
    fn strays(bytes: &[u8]) -> impl Iterator<Item = char> {
        bytes.iter().filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte)))
    }
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match stray_byte(c) {
                Some(_) => name.extend(strays(c.encode_utf8(&mut [0; 4]).as_bytes())),
                None => name.push(c),
            }
        }
        name.extend(strays(chunk.invalid()));
    }
    name
}

pub fn to_bytes(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for c in name.chars() {
        match stray_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn to_path(name: &str) -> PathBuf {
    OsString::from_vec(to_bytes(name)).into()
}

/// `side/name`, in git's quotes unless every character is plain.
pub(super) fn quoted(side: &str, name: &str) -> String {
    let is_odd = |c: char| {
        c.is_control() || c.is_whitespace() || "\"\\".contains(c) || stray_byte(c).is_some()
    };
    let path = format!("{side}/{name}");
    if !name.contains(is_odd) {
        return path;
    }
    let quoted = ansi_c::quote(to_bytes(&path).as_slice().into()).to_string();
    // Git leaves a name with only spaces unquoted, but reads it either way.
    if quoted.starts_with('"') { quoted } else { format!("\"{quoted}\"") }
}

/// The one name in `a/name b/name`.
pub(super) fn from_pair(pair: &[u8]) -> Option<String> {
    let (old, new) = pair.split_at(pair.len() / 2);
    let (old, new) = (unquoted(old)?, unquoted(new.strip_prefix(b" ")?)?);
    let name = old.strip_prefix(b"a/")?;
    (new.strip_prefix(b"b/")? == name).then(|| from_bytes(name))
}

fn unquoted(text: &[u8]) -> Option<Vec<u8>> {
    let (name, length) = ansi_c::undo(text.into()).ok()?;
    (length == text.len()).then(|| name.to_vec())
}
