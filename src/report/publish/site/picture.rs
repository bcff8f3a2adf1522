//! The picture that opens a study's page: the skill among the placebo texts.

use serde_json::{Value, json};

use super::given::Given;
use crate::format::study::rule::Direction;
use crate::format::trial::ON;
use crate::receipt::standing::StudyStanding;
use crate::receipt::verdict::{TextRange, figures};
use crate::report::publish::axis::Axis;
use crate::report::publish::results::{Results, better_way};
use crate::rule::decision::Decision;

/// One for each model and primary metric. A study has none until it is over, or if it has no such texts.
pub fn all(study: &StudyStanding, given: &[Given]) -> Vec<Value> {
    let verdict = study.results().filter(|verdict| verdict.decision != Decision::Incomplete);
    let mut pictures = Vec::new();
    for results in Results::of(study) {
        let ranges = verdict.iter().flat_map(|verdict| &verdict.text_ranges);
        for range in ranges.filter(|range| range.model == results.model) {
            let mut picture = of(range, given);
            let title = format!("The skill among {} placebos", range.texts.len());
            picture["title"] = results.on_its_model(&title).into();
            picture["way"] = better_way(study, range.direction).into();
            pictures.push(picture);
        }
    }
    pictures
}

fn of(range: &TextRange, given: &[Given]) -> Value {
    let changes = range.texts.iter().map(|text| text.change);
    let axis = Axis::over(changes.chain(range.range).chain([range.change]));
    let row = |arm: &str, change: f64| {
        let text = given.iter().find(|given| given.name == arm);
        json!({
            "name": if arm == ON { "The skill" } else { text.and_then(|text| text.kind).unwrap_or(arm) },
            "page": text.filter(|text| !text.files.is_empty()).map(|text| &text.page),
            "place": axis.place(change),
            "change": figures::change(range.scale, change).replace(" points", ""),
        })
    };
    let mut texts: Vec<_> = range.texts.iter().collect();
    texts.sort_by(|a, b| match range.direction {
        Direction::Increase => b.change.total_cmp(&a.change),
        Direction::Decrease => a.change.total_cmp(&b.change),
    });
    json!({
        "metric": range.metric,
        "scale": range.scale,
        "skill": row(ON, range.change),
        "texts": texts.iter().map(|text| row(&text.arm, text.change)).collect::<Vec<_>>(),
        "range": range.range.map(|end| axis.place(end)),
        "zero": axis.place(0.0),
        "sentence": range.sentence,
    })
}
