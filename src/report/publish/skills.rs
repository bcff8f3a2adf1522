//! A skill at a glance: the row that the README's table and the site's front page both give it.

use super::claim;
use super::document::{Cell, Line, Part, Table, Tone, plain, small, strong};
use super::results::{better_way, control_in_words, is_accuracy_guard, sign};
use super::standing::{self, Caption};
use crate::base::text;
use crate::format::trial::{OFF, ON};
use crate::receipt::standing::ModelState;
use crate::receipt::standing::in_words;
use crate::receipt::standing::{Label, SkillStanding, StudyStanding, Survey};
use crate::receipt::verdict::{Comparison, Purpose, Verdict, figures};

const RUNS_PASSED: &str = "Runs passed";
const EFFECT: &str = "Effect";
pub const HEADINGS: [&str; 6] = ["Skill", "Standing", "Claim", RUNS_PASSED, EFFECT, "Studies"];

/// How to read the table, with the meaning of each label in it that is not plain.
pub fn legend(survey: &Survey) -> String {
    let mut legend = "A claim holds only if the agent does better with the skill than without it, \
        and better than with a placebo: a text of the same length that holds no advice. The claim \
        is committed before any run. Each effect is against the control that came closest, with \
        its interval."
        .to_owned();
    for label in [Label::Admitted, Label::Followed, Label::SelfReported, Label::NotShown] {
        if survey.skills.iter().any(|skill| skill.label == label) {
            legend = format!("{legend} `{}`: {}", label.words(), standing::meaning(label));
        }
    }
    legend
}

/// `3 skills: 2 admitted, 1 rejected. 4 studies: ...`.
pub fn tally(survey: &Survey) -> String {
    let studies = standing::tally_of_studies(survey);
    tally_of_present(survey).into_iter().chain([studies]).collect::<Vec<_>>().join(" ")
}

/// `3 skills: 2 admitted, 1 rejected.` A skill that was removed is not counted.
pub fn tally_of_present(survey: &Survey) -> Option<String> {
    let mut present = survey.skills.iter().filter(|skill| !skill.is_removed).peekable();
    present.peek()?;
    Some(standing::tally_of_skills(present.map(|skill| skill.label)))
}

/// The skills in the order of their labels, the admitted first.
pub fn by_label(survey: &Survey) -> Vec<&SkillStanding> {
    let mut sorted: Vec<&SkillStanding> = survey.skills.iter().collect();
    sorted.sort_by_key(|skill| (skill.is_removed, skill.label, skill.is_audit));
    sorted
}

/// The cells under [`HEADINGS`], given those that hold links.
pub fn row(skill: &SkillStanding, name: Line, studies: Cell) -> Vec<Cell> {
    let numbers = headline_numbers(skill);
    vec![
        vec![name],
        Caption::of_skill(skill).cell(),
        skill.study.as_deref().map(claim::cell).unwrap_or_default(),
        numbers.map(Numbers::passes).unwrap_or_default(),
        numbers.map(Numbers::effect).unwrap_or_default(),
        studies,
    ]
}

/// The numbers of the study that gives a skill its label, if they are evidence today.
pub fn headline_numbers(skill: &SkillStanding) -> Option<Numbers<'_>> {
    Numbers::of(skill.evidence()?, None)
}

/// The comparison that stands for a study.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    study: &'a StudyStanding,
    verdict: &'a Verdict,
    pub found: &'a Comparison,
}

/// The comparison that sank a verdict, or else the one that the skill won by least.
fn closest<'a>(verdict: &'a Verdict, model: Option<&str>) -> Option<&'a Comparison> {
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

impl<'a> Numbers<'a> {
    fn of(study: &'a StudyStanding, model: Option<&str>) -> Option<Self> {
        let verdict = study.results()?;
        Some(Self { study, verdict, found: closest(verdict, model)? })
    }

    fn passes(self) -> Cell {
        let Self { verdict, found, .. } = self;
        let line = |(name, words): (&str, &str)| {
            let arm =
                verdict.arms.iter().find(|arm| arm.model == found.model && arm.arm == name)?;
            Some(plain(format!("{}/{} {words}", arm.passed, arm.runs)))
        };
        [(ON, "with it"), (OFF, "without")].into_iter().filter_map(line).collect()
    }

    fn effect(self) -> Cell {
        let Self { study, verdict, found } = self;
        let on = |it: &Comparison| format!("on {}", study.model_in_words(&it.model));
        let mut lines = vec![
            strong(figures::estimate(found.scale, &found.effect)),
            small(format!("`{}` against {}", found.metric, control_in_words(&found.control))),
        ];
        lines.extend(found.effect.interval.map(|_| {
            small(format!(
                "{} ({})",
                figures::interval(found.scale, &found.effect),
                figures::confidence(found.level)
            ))
        }));
        lines.extend(found.direction.map(|way| small(better_way(study, way))));
        lines.extend((verdict.models().len() > 1).then(|| small(on(found))));
        // Even a drop that the margin allows is published.
        let is_drop = |other: &&Comparison| {
            is_accuracy_guard(other) && gain(other) < 0.0 && other.metric != found.metric
        };
        lines.extend(verdict.comparisons.iter().filter(is_drop).map(|drop| {
            let model =
                if drop.model == found.model { String::new() } else { format!(" {}", on(drop)) };
            small(format!("accuracy drop{model}: {}", figures::effect(drop))).toned(Tone::Caution)
        }));
        lines
    }
}

/// Its studies by name, each linked to its receipt page.
pub fn study_links(skill: &SkillStanding) -> Cell {
    let mut studies = Vec::from_iter(skill.studies.iter().map(|study| &**study));
    studies.sort_by_cached_key(|study| text::natural(study.name().as_str()));
    let link = |study: &StudyStanding| {
        plain(format!("{}: {}", study.name(), Caption::of_study(study).headline))
            .linked(study.name().receipt_page())
    };
    studies.into_iter().map(link).collect()
}

/// What a skill's page says: its standing on each model, and its studies in order.
pub fn history(skill: &SkillStanding, page: impl Fn(&StudyStanding) -> String) -> Vec<Part> {
    if skill.studies.is_empty() {
        return vec![Part::Paragraph("No study has tested this skill.".into())];
    }
    let link = |study: &StudyStanding| {
        let version = skill.has_changed_since(study).then(|| small("of another version"));
        let name = skill.name_in(study).map(|name| small(format!("when it was called `{name}`")));
        [plain(study.name()).linked(page(study))].into_iter().chain(version).chain(name).collect()
    };
    let on_models = on_each_model(skill);
    let models = Table::of(&on_models)
        .text("Model", |it| it.study.model_in_words(&it.found.model))
        .cells("Standing", |it| {
            let label = it.study.tested_label;
            let detail = it.found.reason.map(|reason| in_words(reason).to_owned());
            Caption::new(label, skill.is_audit, detail.or(it.study.reasons()), Some(it.study))
                .cell()
        })
        .cells("Claim", |it| claim::cell(it.study).into_iter().take(1).collect())
        .cells(RUNS_PASSED, |it| it.passes())
        .cells(EFFECT, |it| it.effect())
        .cells("Study", |it| link(it.study));
    let studies = Table::of(&skill.studies)
        .cells("Study", |study| link(study))
        .maybe("Kind", |study| study.kind())
        .cells("Result", |study| Caption::of_study(study).cell())
        .cells("Claim", |study| claim::cell(study))
        .maybe("Runs", |study| Some(study.results()?.runs.graded.to_string()))
        .maybe("Run by", |study| study.runners());
    let sections =
        [("On each model", models.done()), ("Its studies, oldest first", studies.done())];
    let sections = sections.into_iter().filter(|(_, table)| !table.rows.is_empty());
    sections.flat_map(|(title, table)| [Part::Heading(title.into()), Part::Table(table)]).collect()
}

impl SkillStanding {
    /// The name that it had in one of its studies, if it has another today.
    pub(super) fn name_in<'a>(&self, study: &'a StudyStanding) -> Option<&'a str> {
        let files = self.gated.as_ref().and_then(|gated| gated.skill.as_ref().ok());
        let today = files.map_or(self.name.as_str(), |files| files.name());
        Some(study.lock()?.skill.name.as_str()).filter(|then| *then != today)
    }
}

/// For each model, the study that speaks of the skill there. The one that gives the label comes first.
fn on_each_model(skill: &SkillStanding) -> Vec<Numbers<'_>> {
    let current = || skill.current.iter().rev().map(|study| &**study);
    let named =
        current().filter(|study| skill.models.iter().any(|it| it.study == study.name().as_str()));
    let mut chosen: Vec<Numbers> = Vec::new();
    for study in skill.evidence().into_iter().chain(named).chain(current()) {
        if !study.tested_label.is_evidence() || !study.has_its_tasks() || study.lapse.is_some() {
            continue;
        }
        for model in study.results().map(Verdict::models).unwrap_or_default() {
            let name = study.model_in_words(model);
            let is_known = chosen.iter().any(|it| it.study.model_in_words(&it.found.model) == name);
            // Of a study of several models, a later one may have overtaken a part.
            let is_overtaken = study.held()
                && skill.models.iter().any(|it| it.model == model && it.state != ModelState::Works);
            if !is_known && !is_overtaken {
                chosen.extend(Numbers::of(study, Some(model)));
            }
        }
    }
    chosen
}
