//! The forest plot and the badge.
//!
//! Each paints its own background, so it is legible even where the page's theme is not the system's.

use super::axis::{Axis, LEFT, RIGHT};
use super::document::Tone;
use super::results::{control_in_words, demand, is_accuracy_guard, sign};
use super::standing::Caption;
use crate::base::text::one_line;
use crate::receipt::standing::{StudyStanding, in_words};
use crate::receipt::verdict::{Comparison, Purpose, TextRange, Verdict, figures};
use crate::rule::decision::Decision;

const STYLE: &str = include_str!("../../../assets/site/forest.css");
const WIDTH: u32 = 600;
const TRACK_HEIGHT: u32 = 18;
/// What fits on a phone.
const TITLE_COLUMNS: usize = 34;

/// A panel for each demand: the skill's effect against each control, with the line that it had to reach.
pub fn forest(study: &StudyStanding) -> Option<String> {
    let verdict = study.results()?;
    let stands =
        study.label.is_evidence() && !study.marks.fails_recount && study.refusals.is_empty();
    // Where `pass` is primary, a guard that held would only repeat its first row.
    let is_repeat = |guard: &Comparison| {
        guard.met == Some(true)
            && verdict.comparisons_for(Purpose::Primary).any(|found| found.metric == guard.metric)
    };
    let shown = |found: &&Comparison| {
        found.role == Purpose::Primary || (is_accuracy_guard(found) && !is_repeat(found))
    };
    let comparisons: Vec<&Comparison> = verdict.comparisons.iter().filter(shown).collect();
    let mut plot = Plot { study, verdict, stands, body: String::new(), y: 4 };
    for panel in
        comparisons.chunk_by(|a, b| (&a.model, &a.metric, a.role) == (&b.model, &b.metric, b.role))
    {
        plot.panel(panel);
    }
    let (body, height) = (plot.body, plot.y + 8);
    Some(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="forest" width="{WIDTH}" height="{height}" role="img">
<title>Forest plot of {}. {}</title>
<style>
{STYLE}</style>
<rect class="card" width="100%" height="100%" rx="8" fill="white"/>
{body}</svg>
"#,
        verdict.study,
        escape(&verdict.explanations.join(" ")),
    ))
}

struct Plot<'a> {
    study: &'a StudyStanding,
    verdict: &'a Verdict,
    /// Whether the verdict still holds. If not, nothing in the plot is coloured as a success.
    stands: bool,
    body: String,
    y: u32,
}

impl Plot<'_> {
    fn panel(&mut self, rows: &[&Comparison]) {
        let first = rows[0];
        let sign = sign(first);
        let margin = self.verdict.accuracy_margin;
        let (title, threshold, name) = match first.minimum_effect {
            Some(minimum) => {
                (format!("Needs {}", demand(first)), sign * minimum.size(), "minimum effect")
            }
            None => (format!("Guard: pass -{margin}"), -margin.size(), "margin"),
        };
        let range = rows.iter().find_map(|row| self.verdict.text_range(row));
        let effects = rows
            .iter()
            .flat_map(|row| row.effect.interval.into_iter().flatten().chain(row.effect.estimate));
        let ends = range.into_iter().flat_map(|range| range.range);
        let axis = Axis::over(effects.chain(ends).chain([threshold]));
        let model = if self.verdict.models().len() > 1 {
            format!(", on {}", self.study.model_in_words(&first.model).replace('`', ""))
        } else {
            String::new()
        };
        self.y += 7;
        for line in textwrap::wrap(&one_line(&(title.replace('`', "") + &model)), TITLE_COLUMNS) {
            self.y += 17;
            self.text(LEFT, "title", &line);
        }
        self.y += 17;
        // Each control has the level of the look that closed it.
        let levels: Vec<String> = rows.iter().map(|row| figures::confidence(row.level)).collect();
        let level =
            if levels.iter().all(|level| *level == levels[0]) { &levels[0] } else { "Adjusted" };
        self.text(LEFT, "faint", &format!("{level} intervals. Dashed: the {name}."));
        for row in rows {
            self.row(row, &axis, threshold, sign);
        }
        self.y += 15;
        for (place, label) in axis.labels(first.scale) {
            self.text(place, "faint middle", &label);
        }
        let is_decided = self.verdict.decision != Decision::Incomplete;
        if let Some(range) = range.filter(|_| is_decided) {
            let texts = range.texts.len();
            let place = if range.is_beyond { "is outside" } else { "is not beyond" };
            self.y += 18;
            self.text(
                LEFT,
                "faint",
                &format!("Rings: the {texts} placebo texts. Box: their range."),
            );
            self.y += 15;
            self.text(LEFT, "faint", &format!("The skill {place} that range."));
        }
        self.y += 6;
    }

    /// The placebo texts within their range, on the track that starts at `top`.
    fn texts(&mut self, range: &TextRange, axis: &Axis, top: u32) {
        let [from, to] = range.range.map(|end| axis.place(end));
        self.body += &format!(
            "<rect class=\"range\" x=\"{from:.2}%\" y=\"{top}\" width=\"{:.2}%\" height=\"{TRACK_HEIGHT}\"/>\n",
            to - from
        );
        // Each is a little lower than the last, so that equal texts can be told apart.
        for (text, lower) in range.texts.iter().zip([4, 9, 14].into_iter().cycle()) {
            self.body += &format!(
                "<circle class=\"placebo\" cx=\"{:.2}%\" cy=\"{}\" r=\"2.5\"><title>{}: {}</title></circle>\n",
                axis.place(text.change),
                top + lower,
                escape(&text.arm),
                figures::change(range.scale, text.change),
            );
        }
    }

    fn row(&mut self, row: &Comparison, axis: &Axis, threshold: f64, sign: f64) {
        let (tone, outcome) = match row.reason {
            _ if self.verdict.decision == Decision::Incomplete => (Tone::Neutral, "so far"),
            Some(reason) => (Tone::Bad, in_words(reason)),
            None if row.met == Some(false) => (Tone::Neutral, "undecided"),
            None if !self.stands => (Tone::Neutral, "met, but the study no longer stands"),
            None => (Tone::Good, "met"),
        };
        let (estimate, interval) =
            (figures::estimate(row.scale, &row.effect), figures::interval(row.scale, &row.effect));
        self.y += 23;
        let name = format!("vs {}", control_in_words(&row.control).replace('`', ""));
        let effect = if row.effect.estimate.is_some() {
            format!("{estimate} ({interval})")
        } else {
            estimate
        };
        self.text(LEFT, "label", &name);
        if name.len() + effect.len() >= TITLE_COLUMNS {
            self.y += 16;
        }
        self.text(RIGHT, "end", &effect);
        let (top, line, zero) = (self.y + 6, axis.place(threshold), axis.place(0.0));
        let (middle, bottom) = (top + TRACK_HEIGHT / 2, top + TRACK_HEIGHT);
        let range = self.verdict.text_range(row);
        let bar = range.map_or(line, |range| axis.place(range.bar()));
        let enough = if sign > 0.0 { (line.max(bar), RIGHT) } else { (LEFT, line.min(bar)) };
        let shades = [("track", (LEFT, RIGHT)), ("enough", enough)];
        for (class, (from, to)) in shades.into_iter().take(if self.stands { 2 } else { 1 }) {
            self.body += &format!(
                "<rect class=\"{class}\" x=\"{from:.2}%\" y=\"{top}\" width=\"{:.2}%\" height=\"{TRACK_HEIGHT}\"/>\n",
                to - from
            );
        }
        self.line("zero", [zero; 2], [top, bottom]);
        self.line("threshold", [line; 2], [top, bottom]);
        if let Some(range) = range {
            self.texts(range, axis, top);
        }
        if let Some(ends) = row.effect.interval {
            self.line(&format!("interval {tone}"), ends.map(|end| axis.place(end)), [middle; 2]);
        }
        if let Some(at) = row.effect.estimate.map(|estimate| axis.place(estimate)) {
            self.body += &format!(
                "<circle class=\"estimate {tone}\" cx=\"{at:.2}%\" cy=\"{middle}\" r=\"5\"><title>{outcome}</title></circle>\n"
            );
        }
        self.y = bottom;
    }

    fn line(&mut self, class: &str, [x1, x2]: [f64; 2], [y1, y2]: [u32; 2]) {
        self.body += &format!(
            "<line class=\"{class}\" x1=\"{x1:.2}%\" x2=\"{x2:.2}%\" y1=\"{y1}\" y2=\"{y2}\"/>\n"
        );
    }

    fn text(&mut self, x: f64, class: &str, text: &str) {
        self.body += &format!(
            "<text class=\"{class}\" x=\"{x:.2}%\" y=\"{}\">{}</text>\n",
            self.y,
            escape(text)
        );
    }
}

pub fn badge(label: &Caption) -> String {
    let colour = match label.tone {
        Tone::Good => "#1a7f37",
        Tone::Bad => "#cf222e",
        Tone::Caution => "#9a6700",
        Tone::Neutral => "#656d76",
    };
    let word = &label.headline;
    // `textLength` makes any font fit.
    let length = word.len() * 6;
    let (right, width) = (length + 14, length + 76);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img">
<title>sugarpill: {word}</title>
<rect width="{width}" height="20" rx="3" fill="#424a53"/>
<rect x="62" width="{right}" height="20" rx="3" fill="{colour}"/>
<rect x="62" width="4" height="20" fill="{colour}"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="7" y="14" textLength="48">sugarpill</text>
<text x="69" y="14" textLength="{length}">{word}</text>
</g>
</svg>
"##
    )
}

/// XML has no way to write U+FFFE or U+FFFF.
fn escape(text: &str) -> String {
    let text = one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
