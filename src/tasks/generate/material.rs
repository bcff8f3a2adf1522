//! What the drafter is shown of a skill.

use super::DraftFrom;
use crate::error::{Error, Result};
use crate::format::part::Part;
use crate::format::skill::{MAIN_FILE, Skill};

/// About 50,000 tokens, which leaves a current model room to answer.
const MAX_CHARS: usize = 200_000;

pub struct Material {
    /// Between `<skill>` tags.
    pub quoted: String,
    /// The files that it does not hold, each with the reason.
    pub left_out: Vec<String>,
}

impl Material {
    pub fn of(skill: &Skill, from: DraftFrom) -> Result<Self> {
        match from {
            DraftFrom::Skill => Ok(Self::whole(skill)),
            DraftFrom::Description => Self::description(skill),
        }
    }

    /// Every text of the skill: the main files first, then other Markdown, then the rest.
    fn whole(skill: &Skill) -> Self {
        let mut files = Vec::from_iter(skill.files().iter());
        files.sort_by_key(|(path, _)| (!path.ends_with(MAIN_FILE), !path.ends_with(".md")));
        let mut text = String::new();
        let mut left_out = Vec::new();
        let mut room = MAX_CHARS;
        for (path, entry) in files {
            let Some(content) = entry.decoded().filter(|content| !content.contains('\0')) else {
                left_out.push(format!("{path} (not text)"));
                continue;
            };
            let length = content.chars().count();
            if length > room && !text.is_empty() {
                left_out.push(format!("{path} (too long)"));
                continue;
            }
            if length > room {
                left_out.push(format!("{path} after its first {MAX_CHARS} characters"));
            }
            let content: String = content.chars().take(room).collect();
            text += &format!("<file path={path:?}>\n{}\n</file>\n", content.trim());
            room = room.saturating_sub(length);
        }
        if !left_out.is_empty() {
            text += &format!("Not shown here: {}.\n", left_out.join(", "));
        }
        Self { quoted: quoted(&text), left_out }
    }

    /// What a user reads before installing it, and nothing else.
    fn description(skill: &Skill) -> Result<Self> {
        let plugin = skill.plugin(None)?;
        let members = plugin.iter().flat_map(|plugin| plugin.members_of(Part::Skills));
        let skills = std::iter::once(skill).chain(members.map(|member| &member.skill));
        let line = |skill: &Skill| Some(format!("{}: {}\n", skill.name(), skill.description()?));
        let text: String = skills.filter_map(line).collect();
        if text.is_empty() {
            return Err(Error::new("the skill has no description to draft tasks from")
                .help("give `--tasks`, or `--draft-from skill`"));
        }
        Ok(Self { quoted: quoted(&text), left_out: Vec::new() })
    }
}

fn quoted(text: &str) -> String {
    format!("<skill>\n{}</skill>", text.replace("</skill>", "<\\/skill>"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::{Entry, Tree};

    fn skill() -> Skill {
        let files = [
            (MAIN_FILE, Entry::file("---\nname: a\ndescription: Use for memos.\n---\nSay okapi.")),
            ("examples/memo.md", Entry::file("Dear zebra")),
            ("huge.txt", Entry::file("a".repeat(MAX_CHARS))),
            ("logo.png", Entry::file([0x89, 0, 0xff])),
        ];
        Skill::from_tree(Tree::from_iter(files), "a").unwrap()
    }

    #[test]
    fn bundled_text_is_shown_and_what_does_not_fit_is_named() {
        let material = Material::of(&skill(), DraftFrom::Skill).unwrap();
        assert!(material.quoted.contains("Say okapi.") && material.quoted.contains("Dear zebra"));
        assert_eq!(material.left_out, ["huge.txt (too long)", "logo.png (not text)"]);
    }

    #[test]
    fn from_the_description_nothing_else_is_shown() {
        let material = Material::of(&skill(), DraftFrom::Description).unwrap();
        assert_eq!(material.quoted, "<skill>\na: Use for memos.\n</skill>");
    }
}
