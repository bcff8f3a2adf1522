//! Markdown as a model reads it: line by line, and with fences inside HTML taken for fences.
//!
//! A CommonMark parser would drop the markers and spacing that a placebo must keep byte for byte.

mod inline;
mod lines;
mod sentences;

pub use inline::{Piece, Role, is_camel_case, pieces};
pub use lines::{Line, LineKind, Style, lines};
pub use sentences::{Sentence, sentence_ends, sentences};
