//! The static site, which needs no server, and no script but to search and sort its front page.

mod arms;
mod blocks;
mod folder;
pub mod practice;
mod repository;

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::blocks::Blocks;
use self::folder::{Folder, SKILLS, STUDIES};
use self::repository::Repository;
use super::document::{Part, pieces, plain, strong};
use super::results::Results;
use super::skills;
use super::standing::Caption;
use super::{claim, receipt, svg};
use crate::base::{files, text};
use crate::error::{Error, Result};
use crate::format::collection::Collection;
use crate::receipt::standing::Label;
use crate::receipt::standing::SkillStanding;
use crate::receipt::standing::{StudyStanding, Survey};
use crate::report::run::account::diff_lines;

pub const INDEX: &str = "index.html";
const STYLE: &str = "sugarpill.css";
/// A longer message, diff or log is cut short, so that a page stays quick to open.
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
    survey.by_study().par_iter().try_for_each(|(study, skill)| site.study(study, skill))?;
    survey.skills.par_iter().try_for_each(|skill| site.skill(skill))?;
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
    fn index(&self, survey: &Survey) -> Result<()> {
        let row = |skill: &SkillStanding| {
            let name = strong(&skill.name).linked(skill_page(skill));
            let effect = skills::headline_numbers(skill)
                .filter(|_| skill.label != Label::NotShown)
                .map(|it| skills::gain(it.found).to_string());
            let words = skill.studies.iter().filter_map(|study| {
                Some(format!("{} {} {}", study.name(), study.lock()?.terms.claim, study.ran_on()?))
            });
            json!({
                "name": skill.name,
                "cells": skills::row(skill, name, vec![plain(skill.studies.len())]),
                "effect": effect.unwrap_or_default(),
                "studies": skill.studies.len(),
                "words": words.collect::<Vec<_>>().join(" "),
            })
        };
        let script = asset("finder.js").unwrap_or_default();
        let context = json!({
            "tally": skills::tally(survey),
            "legend": skills::legend(survey),
            "headings": skills::HEADINGS,
            "rows": skills::by_label(survey).into_iter().map(row).collect::<Vec<_>>(),
            "script": script,
            // The page allows this script alone, by its digest.
            "script_digest": BASE64_STANDARD.encode(Sha256::digest(script)),
        });
        self.page(INDEX, INDEX, context)
    }

    fn skill(&self, skill: &SkillStanding) -> Result<()> {
        let files = skill.gated.as_ref().and_then(|gated| gated.skill.as_ref().ok());
        let context = json!({
            "skill": heading(&skill.name, Caption::of_skill(skill)),
            "description": files.and_then(|files| files.description()),
            "claim": skill.study.as_deref().and_then(claim::sentence),
            "summary": skills::history(skill, |study| format!("../{STUDIES}/{}/{INDEX}", study.name())),
            "edit": skill.edit.as_ref().map(|edit| diff_lines(&edit.diff).collect::<Vec<_>>()),
            "text": files.map(|files| shortened(files.text())),
        });
        self.page("skill.html", &skill_page(skill), context)
    }

    fn study(&self, study: &StudyStanding, skill: &SkillStanding) -> Result<()> {
        let name = study.name();
        let mut about = heading(name.as_str(), Caption::of_study(study));
        about["claim"] = study.lock().map(|lock| lock.terms.claim.as_str()).into();
        let link = json!({"name": skill.name, "page": skill_page(skill)});
        let page = |template: &str, page: &str, mut context: Value| {
            context["study"] = about.clone();
            context["skill"] = link.clone();
            self.page(template, &format!("{STUDIES}/{name}/{page}"), context)
        };
        let mut models = Vec::new();
        if let Some(blocks) = Blocks::read(self.collection, study)? {
            for results in Results::of(study) {
                let mut model = blocks.of_model(&results);
                model["parts"] =
                    json!([results.numbers(), vec![results.heading("Tasks")]].concat());
                models.push(model);
            }
            blocks
                .pages()
                .try_for_each(|(file, block)| page("block.html", &file, json!({"block": block})))?;
        }
        let own_pages = [
            ("The claim", name.claim_file(), "claim.html"),
            ("The lock", name.lock_file(), "lock.html"),
        ];
        for (title, path, file) in own_pages.iter().filter(|_| study.lock().is_some()) {
            let text = self.collection.path_inside(path).and_then(|path| files::read_text(&path));
            let text = text.unwrap_or_else(|error| format!("This file {}", error.message));
            page("file.html", file, json!({"title": title, "path": path, "text": text}))?;
        }
        let mut closing = receipt::closing(study);
        let facts = closing
            .iter_mut()
            .filter_map(|part| if let Part::Facts(facts) = part { Some(facts) } else { None });
        for (_, fact) in facts.flatten() {
            fact.link = fact.link.take().and_then(|path| {
                let own = own_pages.iter().find(|(_, own, _)| *own == path);
                own.map(|(.., file)| (*file).to_owned())
                    .or_else(|| self.repository.as_ref()?.link(&path))
            });
        }
        let context = json!({
            "opening": receipt::opening(study, skill),
            "plot": svg::forest(study),
            "arms": study.lock().map(|lock| arms::texts(self.collection, lock)),
            "models": models,
            "closing": closing,
        });
        page("study.html", INDEX, context)
    }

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

fn heading(name: &str, caption: Caption) -> Value {
    let mut heading = json!(caption);
    heading["name"] = name.into();
    heading
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        None => text.trim_end().to_owned(),
        Some((end, _)) => format!(
            "{}\n[{} more bytes, which `sugarpill show` prints]",
            &text[..end],
            text.len() - end
        ),
    }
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
