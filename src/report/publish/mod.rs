//! The README's block, the receipt pages and the static site.
//!
//! All of it follows from the registered files and the raw logs. No date, commit or path of this
//! machine enters it, so it is the same bytes in every clone.

mod change;
mod document;
mod markdown;
mod overview;
mod readme;
mod receipt;
mod results;
pub mod site;
mod standing;
mod svg;

pub use change::Change;

use rayon::prelude::*;

use self::change::read_if_there;
use self::document::{Part, plain, small, strong};
use self::overview::Overview;
use self::results::Results;
use crate::error::Result;
use crate::format::collection::{Collection, RECEIPTS};
use crate::format::study::StudyName;
use crate::workflow::survey::{self, Survey, SurveyedStudy};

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
    let wanted = survey.studies.par_iter().flat_map_iter(|study| {
        let contents =
            [Some(page(study)), Some(svg::badge(study)), study.results().map(svg::forest)];
        file_names(study.name()).into_iter().zip(contents)
    });
    let unwanted =
        abandoned.par_iter().flat_map_iter(|(study, _)| file_names(study).map(|name| (name, None)));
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
    let mut parts = vec![survey.tally()];
    parts.extend(survey.studies.iter().map(entry));
    if survey.studies.iter().any(|study| study.results().is_some()) {
        let legend =
            format!("{} `sugarpill report` writes this from the raw logs.", overview::LEGEND);
        parts.push(markdown::line(&small(legend), ""));
    }
    parts.extend(Some(markdown::parts(&survey.exempt.parts(), "", "")).filter(|it| !it.is_empty()));
    parts.join("\n\n")
}

fn entry(study: &SurveyedStudy) -> String {
    let line = |line| markdown::line(&line, "");
    let Overview { notes, tables } = Overview::of(study);
    let name = strong(study.name()).linked(study.name().receipt_page()).toned(study.label.tone());
    let qualifier = study.qualifier().map(|words| format!(" ({})", line(plain(words))));
    let mut lines = vec![format!(
        "{} · {}{}",
        line(name),
        line(strong(study.headline())),
        qualifier.unwrap_or_default()
    )];
    lines.extend(study.lock().map(|lock| markdown::sentence(&lock.terms.claim)));
    let notes: Vec<String> = notes.into_iter().map(line).collect();
    lines.extend((!notes.is_empty()).then(|| format!("<sub>{}</sub>", notes.join(" · "))));
    let tables = tables.iter().map(|table| markdown::table(table, ""));
    [lines.join("<br>\n")].into_iter().chain(tables).collect::<Vec<_>>().join("\n\n")
}

fn page(study: &SurveyedStudy) -> String {
    let [_, badge, plot] = file_names(study.name());
    let claim = study.lock().map(|lock| Part::Paragraph(format!("Claim: {}", lock.terms.claim)));
    let results = Results::of(study);
    let parts: Vec<Part> = (claim.into_iter().chain(receipt::opening(study)))
        .chain(results.iter().flat_map(|model| [model.numbers(), model.task_table()].concat()))
        .chain(receipt::closing(study))
        .collect();
    let plot = format!("![Forest plot: the skill's effect against each control]({plot})");
    format!(
        "{}\n\n# {}\n\n![sugarpill: {}]({badge})\n\n{}\n",
        study.page_header(),
        markdown::sentence(study.name().as_str()),
        study.headline(),
        markdown::parts(&parts, "../", &plot),
    )
}
