//! The skill beside the placebo texts, on one scale.

use super::figures;
use crate::base::text::one_line;
use crate::receipt::verdict::TextRange;
use crate::report::terminal::{self, FAINT, STRONG, paint};

/// The columns of the scale. With its labels, a line fits in 80.
const WIDTH: usize = 41;

/// The texts inside their range (`o` for one, `O` for several), the skill as `#` on the line below, and the sentence.
pub fn render(found: &TextRange) -> String {
    let changes = || found.texts.iter().map(|text| text.change);
    let finite = || changes().chain(found.range).chain([found.change]).filter(|at| at.is_finite());
    let low = finite().fold(0.0, f64::min);
    let span = (finite().fold(0.0, f64::max) - low).max(f64::MIN_POSITIVE);
    let column =
        |at: f64| (((at - low) / span).clamp(0.0, 1.0) * (WIDTH - 1) as f64).round() as usize;
    let [start, end] = found.range.map(column);
    let mut texts = [' '; WIDTH];
    texts[start..=end].fill('-');
    (texts[start], texts[end]) = ('[', ']');
    for at in changes().map(column) {
        texts[at] = if matches!(texts[at], 'o' | 'O') { 'O' } else { 'o' };
    }
    let ends = found
        .range
        .map(|end| figures::change(found.scale, end).replace(" points", ""))
        .join(" to ");
    let skill = format!(
        "{:before$}#{:after$}",
        "",
        "",
        before = column(found.change),
        after = WIDTH - 1 - column(found.change)
    );
    [
        format!("  placebo texts  {}  {}", String::from_iter(texts), paint(FAINT, ends)),
        format!(
            "  the skill      {}  {}",
            paint(STRONG, skill),
            figures::change(found.scale, found.change)
        ),
        terminal::wrap("", &one_line(&found.sentence)),
    ]
    .join("\n")
}
