//! The README's block, the receipt pages and the static site.
//!
//! All of it follows from the registered files and the raw logs. No date, commit or path of this
//! machine enters it, so it is the same bytes in every clone.

mod change;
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

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::change::read_if_there;
use self::document::{Part, Table, plain, small};
use self::results::Results;
use self::skills::Label;
use crate::base::files;
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::format::study::StudyName;
use crate::receipt::catalogue::{self, Entry};
use crate::receipt::survey::{self, Survey, SurveyedStudy};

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
    let mut abandoned = survey::page_headers(collection)?;
    for study in &survey.studies {
        abandoned.remove(study.name());
    }
    let entries = catalogue::of(collection, survey)?;
    let studies = catalogue::by_study(&entries);
    let wanted = studies.par_iter().flat_map_iter(|(study, entry)| {
        let badge = svg::badge(&Label::of_study(study, entry));
        file_names(study.name()).into_iter().zip([
            Some(page(study, entry)),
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
    for entry in entries.iter().filter(|entry| !entry.studies.is_empty()) {
        badges.insert(
            format!("{}.badge.svg", entry.slug()),
            Some(svg::badge(&Label::of_skill(entry))),
        );
    }
    let wanted = wanted
        .chain(badges.into_par_iter().map(|(name, badge)| (format!("{BADGES}/{name}"), badge)));
    let mut changes: Vec<Change> =
        wanted.chain(unwanted).map(compare).filter_map(Result::transpose).collect::<Result<_>>()?;

    let path = readme::path(collection)?;
    let old = read_if_there(&path)?;
    let new = readme::with_block(old.as_deref().unwrap_or_default(), &block(&entries, survey));
    let new = new.map_err(|error| error.at(&path))?;
    changes.extend(Change::between(path, old, Some(new)));
    Ok(changes)
}

/// A study's page, badge and plot.
fn file_names(study: &StudyName) -> [String; 3] {
    ["md", "badge.svg", "forest.svg"].map(|end| format!("{study}.{end}"))
}

fn block(entries: &[Entry], survey: &Survey) -> String {
    let mut parts = vec![markdown::sentence(&skills::tally(entries, survey))];
    let studied =
        skills::by_standing(entries).into_iter().filter(|entry| !entry.studies.is_empty());
    let rows: Vec<_> = studied
        .map(|entry| skills::row(entry, plain(&entry.name), skills::study_links(entry)))
        .collect();
    if !rows.is_empty() {
        let legend =
            format!("{} `sugarpill report` writes this from the raw logs.", skills::LEGEND);
        parts.push(markdown::table(
            &Table { headings: skills::HEADINGS.map(String::from).into(), rows },
            "",
        ));
        parts.push(markdown::line(&small(legend), ""));
    }
    parts.extend(Some(markdown::parts(&survey.exempt.parts(), "", "")).filter(|it| !it.is_empty()));
    parts.join("\n\n")
}

fn page(study: &SurveyedStudy, entry: &Entry) -> String {
    let [_, badge, plot] = file_names(study.name());
    let claim = study
        .lock()
        .map(|lock| Part::Paragraph(format!("The claim that was tested: {}", lock.terms.claim)));
    let results = Results::of(study);
    let parts: Vec<Part> = (claim.into_iter().chain(receipt::opening(study, entry)))
        .chain(results.iter().flat_map(|model| [model.numbers(), model.task_table()].concat()))
        .chain(receipt::closing(study))
        .collect();
    let plot = format!("![Forest plot: the skill's effect against each control]({plot})");
    format!(
        "{}\n\n# {}\n\n![sugarpill: {}]({badge})\n\n{}\n",
        study.page_header(),
        markdown::sentence(study.name().as_str()),
        Label::of_study(study, entry).headline,
        markdown::parts(&parts, "../", &plot),
    )
}
