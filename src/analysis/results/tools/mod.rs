//! A reader for each tool's own results.

pub mod harbor;
pub mod inspect;
pub mod plugin_eval;
pub mod promptfoo;
pub mod skill_creator;
pub mod skill_receipts;
