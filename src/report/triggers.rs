//! How often a skill was loaded, for the terminal.

use super::terminal::{self, Table};
use crate::base::text;
use crate::study::run::triggers::{Rate, Setting};

pub fn render(rates: &[Rate]) -> String {
    let mut table = Table::new(["model", "setting", "prompts that", ">loaded", "95% interval"]);
    let mut notes = Vec::new();
    for rate in rates {
        let (model, setting) =
            (text::one_line(&rate.model), rate.setting.as_str().replace('_', " "));
        let interval = rate.interval.map_or("not measured".into(), |[low, high]| {
            format!("{:.0}% to {:.0}%", low * 100.0, high * 100.0)
        });
        let kind = if rate.should_load { "should load it" } else { "should not" };
        table.row([
            model.clone(),
            setting.clone(),
            kind.into(),
            format!("{}/{}", rate.loaded, rate.runs),
            interval,
        ]);
        if rate.setting == Setting::Forced && rate.loaded == 0 {
            notes.push(format!(
                "No load by {model} was seen even when the prompt asked for it, so its other \
                rates say nothing of the description."
            ));
        }
        let fault = if rate.should_load { "Missed" } else { "Loaded needlessly" };
        notes.extend(
            rate.wrong_prompts
                .iter()
                .map(|prompt| format!("{fault} ({model}, {setting}): {}", text::one_line(prompt))),
        );
    }
    let notes: Vec<String> = notes.iter().map(|note| terminal::wrap("  ", note)).collect();
    format!("{table}\n{}", notes.join("\n"))
}
