//! Lenient reading of other programs' JSON, which changes between their versions.

use serde_json::Value;

pub trait Loose {
    /// The string at a JSON pointer, or an empty one.
    fn text(&self, pointer: &str) -> &str;
    /// The whole number at a JSON pointer, or 0.
    fn count(&self, pointer: &str) -> u64;
    /// A number, a number in quotes, or 1 and 0 for true and false.
    fn number(&self) -> Option<f64>;
    /// Text that is not empty, or a number as text.
    fn label(&self) -> Option<String>;
    /// The items of a list, or none.
    fn items(&self) -> &[Value];
    /// The fields of an object, or none.
    fn fields(&self) -> impl Iterator<Item = (&str, &Value)>;
}

impl Loose for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> u64 {
        self.pointer(pointer).and_then(Value::as_u64).unwrap_or_default()
    }

    fn number(&self) -> Option<f64> {
        match self {
            Value::Bool(holds) => Some(f64::from(*holds)),
            Value::String(text) => {
                text.trim().parse().ok().filter(|number: &f64| number.is_finite())
            }
            other => other.as_f64(),
        }
    }

    fn label(&self) -> Option<String> {
        match self {
            Value::String(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }
}

/// The text of a chat message's content, which is a string or a list of parts.
pub fn content_text(content: &Value) -> String {
    let parts = content.items().iter().map(|part| part.text("/text"));
    parts.chain(content.as_str()).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}
