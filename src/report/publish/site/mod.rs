//! The static site, which needs no server and no script.

mod blocks;
mod folder;

use std::path::Path;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::blocks::Blocks;
use self::folder::Folder;
use super::document::pieces;
use super::overview::{self, Overview};
use super::results::Results;
use super::{Survey, SurveyedStudy, receipt, svg};
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::Collection;

pub const INDEX: &str = "index.html";
const STYLE: (&str, &str) =
    ("sugarpill.css", include_str!("../../../../assets/site/sugarpill.css"));
const TEMPLATES: [(&str, &str); 5] = [
    ("base.html", include_str!("../../../../assets/site/base.html")),
    ("parts.html", include_str!("../../../../assets/site/parts.html")),
    (INDEX, include_str!("../../../../assets/site/index.html")),
    ("study.html", include_str!("../../../../assets/site/study.html")),
    ("block.html", include_str!("../../../../assets/site/block.html")),
];

/// Writes the site, removes the pages that it no longer has, and returns the number of its pages.
pub fn write(collection: &Collection, survey: &Survey, folder: &Path) -> Result<usize> {
    let folder = Folder::open(collection, folder, &[INDEX, STYLE.0])?;
    let site = Site { collection, folder, templates: templates().map_err(template_fault)? };
    site.folder.write(STYLE.0, STYLE.1)?;
    survey.studies.par_iter().try_for_each(|study| site.study(study))?;
    site.index(survey)?;
    Ok(site.folder.prune()? - 1)
}

struct Site<'a> {
    collection: &'a Collection,
    folder: Folder,
    templates: Environment<'static>,
}

impl Site<'_> {
    fn index(&self, survey: &Survey) -> Result<()> {
        let card = |study| json!({"study": heading(study), "overview": Overview::of(study)});
        let cards: Vec<Value> = survey.studies.iter().map(card).collect();
        let legend = survey
            .studies
            .iter()
            .any(|study| study.results().is_some())
            .then_some(overview::LEGEND);
        let (tally, exempt) = (survey.tally(), survey.exempt.parts());
        let context = json!({"tally": tally, "cards": cards, "legend": legend, "exempt": exempt});
        self.page(INDEX, INDEX, context)
    }

    fn study(&self, study: &SurveyedStudy) -> Result<()> {
        let path = |page: &str| format!("{}/{}/{page}", folder::STUDIES, study.name());
        let mut models = Vec::new();
        if let Some(blocks) = Blocks::read(self.collection, study)? {
            for results in Results::of(study) {
                let (heading, grid) = (results.heading("Tasks"), blocks.grid(&results));
                models.push(
                    json!({"parts": ([results.numbers(), vec![heading]].concat()), "grid": grid}),
                );
            }
            blocks.pages().try_for_each(|(page, block)| {
                self.page(
                    "block.html",
                    &path(&page),
                    json!({"study": heading(study), "block": block}),
                )
            })?;
        }
        let context = json!({
            "study": heading(study),
            "opening": receipt::opening(study),
            "plot": study.results().map(svg::forest),
            "models": models,
            "closing": receipt::closing(study),
        });
        self.page("study.html", &path(INDEX), context)
    }

    fn page(&self, template: &str, path: &str, mut context: Value) -> Result<()> {
        context["root"] = "../".repeat(path.matches('/').count()).into();
        let page = self
            .templates
            .get_template(template)
            .and_then(|template| template.render(Serde(&context)));
        // The templates escape HTML, and this spells out what is left: control and direction characters.
        self.folder.write(path, &text::visible(&page.map_err(template_fault)?))
    }
}

fn heading(study: &SurveyedStudy) -> Value {
    json!({
        "name": study.name(),
        "claim": study.lock().map(|lock| &lock.terms.claim),
        "headline": study.headline(),
        "tone": study.label.tone(),
        "qualifier": study.qualifier(),
    })
}

fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates
        .add_filter("pieces", |sentence: &str| minijinja::Value::from(Serde(pieces(sentence))));
    TEMPLATES.into_iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
    Ok(templates)
}

fn template_fault(cause: minijinja::Error) -> Error {
    Error::new(format!("cannot make the site: {cause}"))
        .help("this is a bug in sugarpill: please report it")
}
