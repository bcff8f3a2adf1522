//! The README's block, the receipt pages and the static site.
//!
//! All of it follows from the registered files and the raw logs. No date, commit or path of this
//! machine enters it, so it is the same bytes in every clone.

mod axis;
mod change;
pub mod claim;
mod document;
mod markdown;
mod readme;
mod receipt;
mod results;
pub mod site;
mod skills;
mod standing;
mod svg;

pub use change::Change;
pub use document::Tone;
pub use results::control_in_words;
pub use standing::{tally_of_skills, tally_of_studies};

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::change::read_if_there;
use self::document::{Part, Table, plain, small};
use self::results::Results;
use self::standing::Caption;
use crate::base::files;
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::format::study::StudyName;
use crate::receipt::standing::SkillStanding;
use crate::receipt::standing::{Marks, StudyStanding, Survey};

/// The folder in `receipts/` with a badge for each skill that has a study.
const BADGES: &str = "skills";

/// Brings the README's block and the receipt pages up to date, and returns what that changed.
pub fn write(collection: &Collection) -> Result<Vec<Change>> {
    let changes = drift(collection, &Survey::of(collection)?)?;
    changes.iter().try_for_each(Change::apply)?;
    Ok(changes)
}

/// Each published file that is not what the logs give. The README is last, so that its links hold.
pub fn drift(collection: &Collection, survey: &Survey) -> Result<Vec<Change>> {
    let folder = collection.path_inside(RECEIPTS)?;
    let compare = |(name, new): (String, Option<String>)| {
        let path = folder.join(name);
        // A link is replaced, and what it leads to is never read or shown.
        let old = if path.is_symlink() { Some(Vec::new()) } else { read_if_there(&path)? };
        Ok(Change::between(path, old, new.map(String::into_bytes)))
    };
    let mut abandoned = Marks::of_pages(collection)?;
    let repo = collection.repo()?;
    for study in survey.studies.iter().map(|study| study.name()) {
        // A committed page that has lost its marks was edited, and the history keeps that edit.
        let committed =
            || repo.head()?.map_or(Ok(None), |head| repo.entry(&head, &study.receipt_page()));
        if abandoned.remove(study).is_none() && committed()?.is_none() {
            Marks::check_page_is_ours(collection, study)?;
        }
    }
    let studies = survey.by_study();
    let wanted = studies.par_iter().flat_map_iter(|(study, skill)| {
        let badge = svg::badge(&Caption::of_study(study));
        file_names(study.name()).into_iter().zip([
            Some(page(study, skill)),
            Some(badge),
            svg::forest(study),
        ])
    });
    let unwanted =
        abandoned.par_iter().flat_map_iter(|(study, _)| file_names(study).map(|name| (name, None)));
    let old_badges = files::names_in(&collection.path_inside(&format!("{RECEIPTS}/{BADGES}"))?)?;
    let old_badges = old_badges.into_iter().filter(|name| name.ends_with(".badge.svg"));
    let mut badges: BTreeMap<String, Option<String>> =
        old_badges.map(|name| (name, None)).collect();
    for skill in survey.skills.iter().filter(|skill| !skill.studies.is_empty()) {
        badges.insert(
            format!("{}.badge.svg", skill.slug()),
            Some(svg::badge(&Caption::of_skill(skill))),
        );
    }
    let wanted = wanted
        .chain(badges.into_par_iter().map(|(name, badge)| (format!("{BADGES}/{name}"), badge)));
    let mut changes: Vec<Change> =
        wanted.chain(unwanted).map(compare).filter_map(Result::transpose).collect::<Result<_>>()?;

    let path = readme::path(collection)?;
    let old = read_if_there(&path)?;
    let new = readme::with_block(old.as_deref().unwrap_or_default(), &block(survey));
    let new = new.map_err(|error| error.at(&path))?;
    changes.extend(Change::between(path, old, Some(new)));
    Ok(changes)
}

/// A study's page, badge and plot.
fn file_names(study: &StudyName) -> [String; 3] {
    ["md", "badge.svg", "forest.svg"].map(|end| format!("{study}.{end}"))
}

fn block(survey: &Survey) -> String {
    let mut parts = vec![markdown::sentence(&skills::tally(survey))];
    let studied = skills::by_label(survey).into_iter().filter(|skill| !skill.studies.is_empty());
    let rows: Vec<_> = studied
        .map(|skill| skills::row(skill, plain(&skill.name), skills::study_links(skill)))
        .collect();
    if !rows.is_empty() {
        let legend =
            format!("{} `sugarpill report` writes this from the raw logs.", skills::legend(survey));
        parts.push(markdown::table(
            &Table { headings: skills::HEADINGS.map(String::from).into(), rows },
            "",
        ));
        parts.push(markdown::line(&small(legend), ""));
    }
    parts.extend(
        Some(markdown::parts(&standing::without_receipts(survey), "", ""))
            .filter(|it| !it.is_empty()),
    );
    parts.join("\n\n")
}

fn page(study: &StudyStanding, skill: &SkillStanding) -> String {
    let [_, badge, plot] = file_names(study.name());
    let claim = study
        .lock()
        .map(|lock| Part::Paragraph(format!("The claim that was tested: {}", lock.terms.claim)));
    let results = Results::of(study);
    let parts: Vec<Part> = (claim.into_iter().chain(receipt::opening(study, skill)))
        .chain(results.iter().flat_map(|model| [model.numbers(), model.task_table()].concat()))
        .chain(receipt::closing(study))
        .collect();
    let plot = format!("![Forest plot: the skill's effect against each control]({plot})");
    format!(
        "{}\n\n# {}\n\n![sugarpill: {}]({badge})\n\n{}\n",
        study.marks.header(),
        markdown::sentence(study.name().as_str()),
        Caption::of_study(study).headline,
        markdown::parts(&parts, "../", &plot),
    )
}
