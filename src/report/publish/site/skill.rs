//! The front page, with a row for each skill, and each skill's own page.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::study::finding;
use super::{INDEX, Site, asset, given, heading, shortened, skill_page, study_page};
use crate::error::Result;
use crate::format::part::Part;
use crate::format::skill::Skill;
use crate::receipt::standing::{Label, SkillStanding, Survey};
use crate::report::publish::document::{plain, strong};
use crate::report::publish::standing::{self, Caption};
use crate::report::publish::{claim, receipt, skills};
use crate::report::run::account::diff_lines;

impl Site<'_> {
    pub(super) fn index(&self, survey: &Survey) -> Result<()> {
        let sorted = skills::by_label(survey);
        let row = |skill: &&SkillStanding| {
            let name = strong(&skill.name).linked(skill_page(skill));
            let effect = skills::headline_numbers(skill)
                .filter(|_| skill.label != Label::NotShown)
                .map(|it| skills::gain(it.found).to_string());
            json!({
                "name": skill.name,
                "label": skill.label,
                "cells": skills::row(skill, name, vec![plain(skill.studies.len())]),
                "effect": effect.unwrap_or_default(),
                "studies": skill.studies.len(),
                "words": search_words(skill).join(" "),
            })
        };
        let mut labels: Vec<Label> = sorted.iter().map(|skill| skill.label).collect();
        labels.sort();
        labels.dedup();
        let label =
            |label: Label| json!({"key": label, "caption": Caption::new(label, false, None, None)});
        let script = asset("finder.js").unwrap_or_default();
        let context = json!({
            "tally": skills::tally_of_present(survey),
            "studies": standing::tally_of_studies(survey),
            "labels": labels.into_iter().map(label).collect::<Vec<_>>(),
            "headings": skills::HEADINGS,
            "rows": sorted.iter().map(row).collect::<Vec<_>>(),
            "script": script,
            // The page allows this script alone, by its digest.
            "script_digest": BASE64_STANDARD.encode(Sha256::digest(script)),
        });
        self.page(INDEX, INDEX, context)
    }

    /// `failures` are those of the study that gives the skill its label.
    pub(super) fn skill(&self, skill: &SkillStanding, failures: Option<&Value>) -> Result<()> {
        let tested = || given::tested_skill(self.collection, skill.studies.last()?);
        let files = match &skill.gated {
            Some(gated) => gated.skill.as_ref().ok().cloned(),
            None => (skill.study.as_deref())
                .map_or_else(tested, |study| given::tested_skill(self.collection, study)),
        };
        let texts = files
            .iter()
            .flat_map(members)
            .map(|member| json!({"name": member.name(), "text": shortened(member.text())}));
        let evidence = skill.evidence().map(|study| {
            json!({"folder": format!("../{}", study_page(study, "")), "finding": finding(study, failures)})
        });
        let context = json!({
            "skill": heading(&skill.name, Caption::of_skill(skill), skill.study.as_deref()),
            "description": files.as_ref().and_then(Skill::description),
            "warnings": skill.evidence().map(|study| receipt::warnings(study, skill)).unwrap_or_default(),
            "evidence": evidence,
            "summary": skills::history(skill, |study| format!("../{}", study_page(study, INDEX))),
            "edit": skill.edit.as_ref().map(|edit| diff_lines(&edit.diff).collect::<Vec<_>>()),
            "texts": texts.collect::<Vec<_>>(),
            "is_in_collection": skill.gated.is_some(),
        });
        self.page("skill.html", &skill_page(skill), context)
    }
}

/// The skills of a plugin, or else the skill itself.
fn members(skill: &Skill) -> Vec<Skill> {
    let plugin = skill.plugin(None).ok().flatten();
    let members = plugin.iter().flat_map(|plugin| plugin.members_of(Part::Skills));
    let members: Vec<Skill> = members.map(|member| member.skill.clone()).collect();
    if members.is_empty() { vec![skill.clone()] } else { members }
}

/// What the search finds a skill by. The details of its label are left out, as they name other labels.
fn search_words(skill: &SkillStanding) -> Vec<String> {
    let mut words = vec![skill.name.clone(), skill.label.words().to_owned()];
    let files = skill.gated.iter().flat_map(|gated| &gated.skill);
    for member in files.flat_map(members) {
        words.extend([member.name(), member.description().unwrap_or_default()].map(String::from));
    }
    for (study, lock) in skill.studies.iter().filter_map(|study| Some((study, study.lock()?))) {
        words.extend([study.name().to_string(), lock.skill.name.clone(), lock.terms.claim.clone()]);
        words.extend(claim::sentence(study));
        words.extend(lock.skill.plugin.iter().flat_map(|plugin| plugin.skills.clone()));
    }
    words
}
