//! Lenient reading of other programs' JSON, which changes between their versions.

use serde_json::Value;

pub trait Fields {
    /// The string at a JSON pointer, or an empty one.
    fn text(&self, pointer: &str) -> &str;
    /// The whole number at a JSON pointer, or 0.
    fn count(&self, pointer: &str) -> u64;
    /// The list at a JSON pointer, or an empty one.
    fn items(&self, pointer: &str) -> &[Value];
}

impl Fields for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> u64 {
        self.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
    }

    fn items(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

/// A message's content, which is a string or a list of parts.
pub fn content_text(content: &Value) -> String {
    let parts = content.items("").iter().map(|part| part.text("/text"));
    parts.chain(content.as_str()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
