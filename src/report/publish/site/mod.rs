//! The static site, which needs no server, and no script but to search its front page.

mod arms;
mod blocks;
mod card;
mod folder;
mod given;
mod picture;
pub mod practice;
mod repository;
mod skill;
mod study;

use std::collections::HashMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::folder::{Folder, SKILLS, STUDIES};
use self::repository::Repository;
use super::claim;
use super::document::pieces;
use super::standing::Caption;
use crate::base::text;
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::receipt::standing::{SkillStanding, StudyStanding, Survey};

pub const INDEX: &str = "index.html";
const STYLE: &str = "sugarpill.css";
/// A longer message, file or log loses its middle, so that a page stays quick to open.
const LONGEST_TEXT: usize = 100_000;

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/site");

/// Writes the site, removes the pages that it no longer has, and returns the number of its pages.
pub fn write(collection: &Collection, survey: &Survey, folder: &Path) -> Result<usize> {
    let site = Site {
        collection,
        folder: Folder::open(collection, folder, &[INDEX, STYLE])?,
        templates: templates().map_err(template_fault)?,
        repository: Repository::of(collection),
    };
    site.folder.write(STYLE, asset(STYLE).unwrap_or_default())?;
    let studies = survey.by_study().into_par_iter();
    let failures = studies.map(|(study, skill)| Ok((study.name(), site.study(study, skill)?)));
    let failures: HashMap<_, _> = failures.collect::<Result<_>>()?;
    survey.skills.par_iter().try_for_each(|skill| {
        site.skill(skill, skill.evidence().and_then(|study| failures.get(study.name())?.as_ref()))
    })?;
    site.index(survey)?;
    Ok(site.folder.prune()? - 1)
}

struct Site<'a> {
    collection: &'a Collection,
    folder: Folder,
    templates: Environment<'static>,
    repository: Option<Repository>,
}

impl Site<'_> {
    fn page(&self, template: &str, path: &str, mut context: Value) -> Result<()> {
        context["root"] = "../".repeat(path.matches('/').count()).into();
        context["repository"] = self.repository.as_ref().map(|it| it.url.as_str()).into();
        self.folder.write(path, &render(&self.templates, template, &context)?)
    }
}

fn render(templates: &Environment, template: &str, context: &Value) -> Result<String> {
    let page =
        templates.get_template(template).and_then(|template| template.render(Serde(context)));
    // The templates escape HTML, and this spells out what is left: control and direction characters.
    Ok(text::visible(&page.map_err(template_fault)?).into_owned())
}

fn skill_page(skill: &SkillStanding) -> String {
    format!("{SKILLS}/{}.html", skill.slug())
}

fn study_page(study: &StudyStanding, file: &str) -> String {
    format!("{STUDIES}/{}/{file}", study.name())
}

/// The top of a page: a label, and always beside it the claim that it is for.
fn heading(name: &str, caption: Caption, study: Option<&StudyStanding>) -> Value {
    let claim = study.and_then(|study| {
        let lines: Vec<String> = claim::cell(study).into_iter().map(|line| line.text).collect();
        let (promise, setting) = lines.split_first()?;
        Some(json!({"promise": promise, "setting": setting, "words": study.lock()?.terms.claim}))
    });
    let mut heading = json!(caption);
    heading["name"] = name.into();
    heading["claim"] = claim.into();
    heading
}

fn shortened(text: &str) -> String {
    text::elided(text.trim_end(), LONGEST_TEXT).into_owned()
}

fn asset(name: &str) -> Option<&'static str> {
    ASSETS.get_file(name)?.contents_utf8()
}

fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates
        .add_filter("pieces", |sentence: &str| minijinja::Value::from(Serde(pieces(sentence))));
    templates.set_loader(|name| Ok(asset(name).map(String::from)));
    Ok(templates)
}

fn template_fault(cause: minijinja::Error) -> Error {
    Error::new(format!("cannot make the site: {cause}"))
        .help("this is a bug in sugarpill: please report it")
}
