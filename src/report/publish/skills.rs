//! A skill at a glance: the row that the README's table and the site's front page both give it.

use super::document::{Cell, Line, Part, Table, Tone, plain, small, strong};
use super::results::{is_accuracy_guard, sign};
use crate::base::text::{self, count};
use crate::format::trial::{OFF, ON};
use crate::receipt::catalogue::Entry;
use crate::receipt::status::{ModelStanding, ModelState, SkillState};
use crate::receipt::survey::{StudyStatus, Survey, SurveyedStudy, in_words};
use crate::receipt::verdict::{Comparison, Purpose, Verdict, figures};

pub const LEGEND: &str = "A skill is admitted only if the agent does better with it than without it, and \
    better than with a placebo: a text of the same length that holds no advice. What counts as better is \
    committed before any run. Each effect is against the control that came closest, with its interval.";
pub const HEADINGS: [&str; 5] = ["Skill", "Standing", "Tasks passed", "Effect", "Studies"];

/// The words and the colour by which a skill or a study is published.
#[derive(Clone, serde::Serialize)]
pub struct Label {
    pub headline: String,
    pub tone: Tone,
    pub qualifier: Option<String>,
}

impl Label {
    /// A study's own label. An admission is not shown as one where its skill no longer has it.
    pub fn of_study(study: &SurveyedStudy, entry: &Entry) -> Self {
        let state = entry.status.as_ref().map(|status| status.state);
        let is_overtaken = state == Some(SkillState::Retire)
            || (entry.edit().is_some() && !entry.has_changed_since(study));
        if study.label == StudyStatus::Admitted && is_overtaken {
            return Self::of_skill(entry);
        }
        Self { headline: study.headline(), tone: study.label.tone(), qualifier: study.qualifier() }
    }

    pub fn of_skill(entry: &Entry) -> Self {
        let Some(status) = &entry.status else {
            let untested =
                || Self { headline: "untested".into(), tone: Tone::Neutral, qualifier: None };
            return entry.deciding().map_or_else(untested, |study| Self::of_study(study, entry));
        };
        let (headline, tone) = match status.state {
            SkillState::Admitted | SkillState::Ready => ("admitted", Tone::Good),
            SkillState::Edited => ("admitted, edited since", Tone::Caution),
            SkillState::OtherModels => ("admitted on other models", Tone::Caution),
            SkillState::RetireOnModel => ("admitted, of no use on a model", Tone::Caution),
            SkillState::NotShown => ("admitted, not shown on a model", Tone::Caution),
            SkillState::Retire => ("can be retired", Tone::Bad),
            SkillState::Rejected => ("rejected", Tone::Bad),
            SkillState::Invalid => ("invalid", Tone::Bad),
            SkillState::Stale => ("stale", Tone::Caution),
            SkillState::Waived => ("waived", Tone::Caution),
            SkillState::Unfinished => ("unfinished", Tone::Neutral),
            SkillState::Untested | SkillState::NoReceipt => ("untested", Tone::Neutral),
        };
        // The other details speak to a maintainer, or change as a skill moves into the collection.
        let is_told = !matches!(
            status.state,
            SkillState::Ready | SkillState::Untested | SkillState::NoReceipt
        );
        let qualifier = match entry.deciding().and_then(SurveyedStudy::lock) {
            Some(lock) if status.state == SkillState::Ready => {
                Some(format!("on {}", lock.terms.agent.models.join(", ")))
            }
            _ => (is_told && !status.detail.is_empty()).then(|| status.detail.clone()),
        };
        Self { headline: headline.into(), tone, qualifier }
    }

    fn of_model(standing: &ModelStanding) -> Self {
        let (headline, tone) = match standing.state {
            ModelState::Works => ("admitted", Tone::Good),
            ModelState::NotShown => ("not shown to work", Tone::Caution),
            ModelState::RuledOut => ("effect ruled out", Tone::Bad),
            ModelState::NeedsNoHelp => ("needs no help", Tone::Bad),
        };
        Self { headline: headline.into(), tone, qualifier: Some(standing.detail.clone()) }
    }

    pub fn cell(&self) -> Cell {
        [strong(&self.headline).toned(self.tone)]
            .into_iter()
            .chain(self.qualifier.as_ref().map(small))
            .collect()
    }
}

/// `3 skills: 2 admitted, 1 rejected. 4 studies: ...`
pub fn tally(entries: &[Entry], survey: &Survey) -> String {
    let mut labels: Vec<Label> = entries.iter().map(Label::of_skill).collect();
    labels.sort_by(|a, b| (a.tone, &a.headline).cmp(&(b.tone, &b.headline)));
    let groups = labels.chunk_by(|a, b| a.headline == b.headline);
    let groups: Vec<String> =
        groups.map(|alike| format!("{} {}", alike.len(), alike[0].headline)).collect();
    match entries.len() {
        0 => survey.tally(),
        skills => format!("{}: {}. {}", count(skills, "skill"), groups.join("; "), survey.tally()),
    }
}

/// The entries in the order of their standing, the admitted first.
pub fn by_standing<'a, 'e>(entries: &'a [Entry<'e>]) -> Vec<&'a Entry<'e>> {
    let mut sorted: Vec<&Entry> = entries.iter().collect();
    sorted.sort_by_cached_key(|entry| {
        let Label { tone, headline, .. } = Label::of_skill(entry);
        (tone, headline)
    });
    sorted
}

/// The cells under [`HEADINGS`], given those that hold links.
pub fn row(entry: &Entry, name: Line, studies: Cell) -> Vec<Cell> {
    let verdict = entry.deciding().and_then(SurveyedStudy::results);
    let closest = verdict.and_then(|verdict| Some((verdict, closest(verdict, None)?)));
    let passed = closest.map(|(verdict, found)| passes(verdict, &found.model));
    let effect = closest.map(|(verdict, found)| effect(verdict, found));
    vec![
        vec![name],
        Label::of_skill(entry).cell(),
        passed.unwrap_or_default(),
        effect.unwrap_or_default(),
        studies,
    ]
}

/// The comparison that sank a verdict, or else the one that the skill won by least.
pub fn closest<'a>(verdict: &'a Verdict, model: Option<&str>) -> Option<&'a Comparison> {
    let all = || {
        verdict.comparisons.iter().filter(|found| model.is_none_or(|model| found.model == model))
    };
    let primaries =
        all().filter(|found| found.role == Purpose::Primary && found.effect.estimate.is_some());
    let failed =
        verdict.reasons.iter().find_map(|reason| all().find(|found| found.reason == Some(*reason)));
    failed.or_else(|| primaries.min_by(|a, b| gain(a).total_cmp(&gain(b))))
}

/// The estimate, signed so that better is positive.
pub fn gain(comparison: &Comparison) -> f64 {
    comparison.effect.estimate.unwrap_or_default() * sign(comparison)
}

fn passes(verdict: &Verdict, model: &str) -> Cell {
    let line = |(name, words): (&str, &str)| {
        let arm = verdict.arms.iter().find(|arm| arm.model == model && arm.arm == name)?;
        Some(plain(format!("{}/{} {words}", arm.passed, arm.runs)))
    };
    [(ON, "with it"), (OFF, "without")].into_iter().filter_map(line).collect()
}

fn effect(verdict: &Verdict, found: &Comparison) -> Cell {
    let mut lines = vec![
        strong(figures::estimate(found.scale, &found.effect)),
        small(format!("`{}` against `{}`", found.metric, found.control)),
    ];
    lines.extend(found.effect.interval.map(|_| {
        small(format!(
            "{} ({})",
            figures::interval(found.scale, &found.effect),
            figures::confidence(found.level)
        ))
    }));
    lines.extend((verdict.models().len() > 1).then(|| small(format!("on {}", found.model))));
    // Even a drop that the margin allows is published.
    let is_drop = |other: &&Comparison| {
        is_accuracy_guard(other) && gain(other) < 0.0 && other.metric != found.metric
    };
    lines.extend(verdict.comparisons.iter().filter(is_drop).map(|drop| {
        let model =
            if drop.model == found.model { String::new() } else { format!(" on {}", drop.model) };
        small(format!("accuracy drop{model}: {}", figures::effect(drop))).toned(Tone::Caution)
    }));
    lines
}

/// Its studies by name, each linked to its receipt page.
pub fn study_links(entry: &Entry) -> Cell {
    let mut studies = entry.studies.clone();
    studies.sort_by_cached_key(|study| text::natural(study.name().as_str()));
    let link = |study: &SurveyedStudy| {
        plain(format!("{}: {}", study.name(), study.headline())).linked(study.name().receipt_page())
    };
    studies.into_iter().map(link).collect()
}

/// What a skill's page says: its standing on each model, and its studies in order.
pub fn history(entry: &Entry, page: impl Fn(&SurveyedStudy) -> String) -> Vec<Part> {
    if entry.studies.is_empty() {
        return vec![Part::Paragraph("No study has tested this skill.".into())];
    }
    let link = |study: &SurveyedStudy| {
        let version = entry.has_changed_since(study).then(|| small("of another version"));
        [plain(study.name()).linked(page(study))].into_iter().chain(version).collect()
    };
    let mut latest: Vec<(&SurveyedStudy, &Verdict, &Comparison)> = Vec::new();
    for study in entry.studies.iter().filter(|study| study.label != StudyStatus::Withdrawn) {
        let Some(verdict) = study.results() else { continue };
        for found in verdict.models().into_iter().filter_map(|model| closest(verdict, Some(model)))
        {
            let replaces = |earlier: &SurveyedStudy| {
                !entry.has_changed_since(study) || entry.has_changed_since(earlier)
            };
            match latest.iter_mut().find(|(.., earlier)| earlier.model == found.model) {
                Some(earlier) if replaces(earlier.0) => *earlier = (study, verdict, found),
                Some(_) => {}
                None => latest.push((study, verdict, found)),
            }
        }
    }
    let models = Table::of(&latest)
        .text("Model", |(.., found)| found.model.clone())
        .cells("Standing", |(study, _, found)| {
            let mut label = Label::of_study(study, entry);
            if study.label == StudyStatus::Rejected && !study.fails_recount {
                label.qualifier =
                    Some(found.reason.map_or("it failed on another model", in_words).into());
            }
            let mut standings = entry.status.iter().flat_map(|status| &status.models);
            if let Some(standing) =
                standings.find(|it| it.model == found.model && it.state != ModelState::Works)
            {
                label = Label::of_model(standing);
            }
            label.cell()
        })
        .cells(HEADINGS[2], |(_, verdict, found)| passes(verdict, &found.model))
        .cells(HEADINGS[3], |(_, verdict, found)| effect(verdict, found))
        .cells("Latest study", |(study, ..)| link(study));
    let studies = Table::of(&entry.studies)
        .cells("Study", |study| link(study))
        .maybe("Kind", |study| study.kind())
        .cells("Result", |study| Label::of_study(study, entry).cell())
        .maybe("Models", |study| Some(study.lock()?.terms.agent.models.join(", ")))
        .maybe("Runs", |study| Some(study.results()?.runs.graded.to_string()))
        .maybe("Run by", |study| study.runners());
    let sections =
        [("On each model", models.done()), ("Its studies, oldest first", studies.done())];
    let sections = sections.into_iter().filter(|(_, table)| !table.rows.is_empty());
    sections.flat_map(|(title, table)| [Part::Heading(title.into()), Part::Table(table)]).collect()
}
