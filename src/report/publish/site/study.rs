//! A study's page, and the pages that it links to.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::blocks::Blocks;
use super::given::Given;
use super::{INDEX, Site, heading, picture, skill_page, study_page};
use crate::base::files;
use crate::error::Result;
use crate::receipt::standing::{Label, SkillStanding, StudyStanding};
use crate::report::publish::document::Part;
use crate::report::publish::results::Results;
use crate::report::publish::standing::Caption;
use crate::report::publish::{receipt, svg};

impl Site<'_> {
    /// Writes a study's pages, and returns what its failed runs share, for the skill's page to repeat.
    pub(super) fn study(
        &self,
        study: &StudyStanding,
        skill: &SkillStanding,
    ) -> Result<Option<Value>> {
        let name = study.name();
        let about = heading(name.as_str(), Caption::of_study(study), Some(study));
        let link = json!({"name": skill.name, "page": skill_page(skill)});
        let page = |template: &str, file: &str, mut context: Value| {
            context["study"] = about.clone();
            context["skill"] = link.clone();
            self.page(template, &study_page(study, file), context)
        };
        let given = study.lock().map(|lock| Given::all(self.collection, lock)).unwrap_or_default();
        let mut models = Vec::new();
        let mut failures = None;
        if let Some(blocks) = Blocks::read(self.collection, study, &given)? {
            for results in Results::of(study) {
                let mut model = blocks.of_model(&results);
                model["heading"] = json!([results.heading("Every run")]);
                model["numbers"] = json!(results.numbers());
                models.push(model);
            }
            failures = blocks.failures();
            blocks
                .pages()
                .try_for_each(|(file, block)| page("block.html", &file, json!({"block": block})))?;
        }
        for one in given.iter().filter(|one| !one.files.is_empty()) {
            page("given.html", &one.page, json!({"given": one}))?;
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
        let update = study.lock().and_then(|lock| lock.update.as_ref());
        let full =
            update.and_then(|it| skill.studies.iter().find(|other| *other.name() == it.full));
        let context = json!({
            "full": full.map(|full| full.name()),
            "warnings": receipt::warnings(study, skill),
            "pictures": picture::all(study, &given),
            "plot": svg::forest(study),
            "finding": finding(study, failures.as_ref()),
            "readings": receipt::readings(study),
            "given": given,
            "models": models,
            "closing": closing,
        });
        page("study.html", INDEX, context)?;
        Ok(failures)
    }
}

/// What a study found and, short of an admission, why.
pub fn finding(study: &StudyStanding, failures: Option<&Value>) -> Option<Value> {
    let title = match study.tested_label {
        Label::Rejected => "Why it was rejected",
        Label::NotShown if !study.held() => "Why the claim was not shown",
        Label::Unfinished => "So far",
        _ => "What the study found",
    };
    let passes = Results::of(study).iter().map(Results::passes).collect::<Vec<_>>();
    study.results().map(|_| {
        json!({"title": title, "passes": passes, "explanations": receipt::explanations(study), "failures": failures})
    })
}
