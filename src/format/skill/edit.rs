//! Whether the difference between two versions of a skill is a minor edit: a few words of its prose.

use std::fmt;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::Serialize;
use similar::{Algorithm, DiffOp, TextDiff};

use super::{Frontmatter, MAIN_FILE, Skill};
use crate::base::files::{Entry, Tree};
use crate::base::text::count;
use crate::base::text::is_han_or_kana;
use crate::format::policy::Share;

/// Comparing longer files word by word could take minutes.
const MAX_WORDS: usize = 100_000;
/// The words after these are a command, even where they are not set as code.
const PROGRAMS: [&str; 20] = [
    "git", "gh", "npm", "npx", "pnpm", "yarn", "pip", "uv", "python", "python3", "pytest", "cargo",
    "dotnet", "docker", "kubectl", "curl", "wget", "rm", "sudo", "bash",
];
const COMMAND_WORDS: usize = 3;

/// A minor edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Edit {
    /// The words that differ, in all files.
    pub words: usize,
    /// A unified diff from the tested bytes. It is empty if only the name followed the folder.
    pub diff: String,
}

/// Why an edit is not minor.
#[derive(Debug, PartialEq)]
pub enum NotMinor {
    /// The policy has no `minor_edits`.
    NoneAllowed,
    ListOfFiles,
    /// The part of a file that changed, and the file.
    Part(&'static str, String),
    TooManyWords {
        file: String,
        words: usize,
        allowed: usize,
    },
}

impl fmt::Display for NotMinor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoneAllowed => f.write_str("the policy sets no `minor_edits`"),
            Self::ListOfFiles => {
                f.write_str("it adds or removes a file, or changes one that was not tested")
            }
            Self::Part(part, file) => write!(f, "it changes {part} {file}, which is never minor"),
            Self::TooManyWords { file, words, allowed } => {
                write!(
                    f,
                    "{file} differs from the tested bytes in {}, and the policy allows {allowed}",
                    count(*words, "word")
                )
            }
        }
    }
}

impl Skill {
    /// The skill under `old`'s name, if its own `name:` only follows its folder. A rename is no edit.
    pub fn before_rename(&self, folder: &str, old: &Self) -> Self {
        let name = |skill: &Self| {
            Some(skill.frontmatter.fields.iter().find(|it| it.key == "name")?.written.clone())
        };
        let renamed =
            name(self).zip(name(old)).filter(|_| self.name == folder && self.name != old.name);
        let restored = renamed.and_then(|(ours, theirs)| {
            // The value's place reaches to the next key, so it may hold comments too.
            let expected = old.text[theirs.clone()].replacen(&old.name, &self.name, 1);
            (self.text[ours.clone()] == expected).then_some(())?;
            let bom = if self.frontmatter.has_bom { "\u{feff}" } else { "" };
            let text =
                [bom, &self.text[..ours.start], &old.text[theirs], &self.text[ours.end..]].concat();
            let mut files = self.files.clone();
            files.insert(MAIN_FILE, Entry::file(text));
            Self::from_tree(files, &old.name).ok()
        });
        restored.unwrap_or_else(|| self.clone())
    }
}

/// Compares the files that were tested with those of today. Only Markdown can have a minor edit.
pub fn minor_edit(tested: &Tree, now: &Tree, limit: Share) -> Result<Edit, NotMinor> {
    let (tested, now, mut edit) =
        (tested.with_unix_line_ends(), now.with_unix_line_ends(), Edit::default());
    if !tested.iter().map(|(path, _)| path).eq(now.iter().map(|(path, _)| path)) {
        return Err(NotMinor::ListOfFiles);
    }
    for ((file, old), (_, new)) in
        tested.iter().zip(now.iter()).filter(|(old, new)| old.1.bytes != new.1.bytes)
    {
        let is_markdown =
            [".md", ".mdc", ".markdown"].iter().any(|end| file.to_lowercase().ends_with(end));
        let texts = old.text().zip(new.text()).filter(|_| is_markdown);
        let (old, new) =
            texts.ok_or_else(|| NotMinor::Part("the script or data file", file.to_owned()))?;
        let (words, of) =
            differing_words(old, new).map_err(|part| NotMinor::Part(part, file.to_owned()))?;
        if words > limit.of(of) {
            return Err(NotMinor::TooManyWords {
                file: file.to_owned(),
                words,
                allowed: limit.of(of),
            });
        }
        edit.words += words;
        let (diff, names) = (
            TextDiff::from_lines(old, new),
            ["tested", "now"].map(|side| format!("{side}/{file}")),
        );
        edit.diff +=
            &diff.unified_diff().context_radius(1).header(&names[0], &names[1]).to_string();
    }
    Ok(edit)
}

/// How many words of prose differ, and how many the old text has; or else what other part changed.
fn differing_words(old: &str, new: &str) -> Result<(usize, usize), &'static str> {
    let [(old_head, old_body), (new_head, new_body)] = [old, new].map(|text| {
        let text = text.trim_start_matches('\u{feff}');
        text.split_at(Frontmatter::parse(text, false).length)
    });
    if old_head != new_head {
        return Err("the frontmatter of");
    } else if code_and_links(old_body) != code_and_links(new_body) {
        return Err("code or a link in");
    }
    let (old_words, new_words) = (words(old_body), words(new_body));
    if old_words.len().max(new_words.len()) > MAX_WORDS {
        return Err("the very long file");
    }
    let mut differing = 0;
    for change in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        if matches!(change, DiffOp::Equal { .. }) {
            continue;
        }
        let sides = [(&old_words, change.old_range()), (&new_words, change.new_range())];
        let [gone, come] = sides.clone().map(|(all, range)| &all[range]);
        let is_command = sides.into_iter().any(|(all, range)| {
            let near = &all[range.start.saturating_sub(COMMAND_WORDS - 1)..range.end];
            !range.is_empty() && near.iter().any(|word| PROGRAMS.contains(word) || *word == "$")
        });
        if is_command || !special(gone).eq(special(come)) {
            return Err("a command, path or address in");
        }
        differing += weight(gone).max(weight(come)).max(1);
    }
    Ok((differing, weight(&words(old_head)) + weight(&old_words)))
}

/// The code, HTML and link targets of a Markdown text, in order.
fn code_and_links(text: &str) -> Vec<String> {
    let (mut found, mut is_code) = (Vec::new(), false);
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                found.push(format!("{kind:?}"));
                is_code = true;
            }
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(code) if is_code => found.push(code.into_string()),
            Event::Code(code) | Event::Html(code) | Event::InlineHtml(code) => {
                found.push(code.into_string())
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                found.push(dest_url.into_string())
            }
            _ => {}
        }
    }
    found
}

/// What lies between spaces. In a script without spaces, each character is a word.
fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().flat_map(|word| word.split_inclusive(is_han_or_kana)).collect()
}

/// The number of words, where those that hyphens join count apart.
fn weight(words: &[&str]) -> usize {
    let parts = words
        .iter()
        .flat_map(|word| word.split(|c: char| !c.is_alphanumeric() && !"'’".contains(c)));
    parts.filter(|part| !part.is_empty()).count()
}

/// The words that are not plain prose, such as paths, flags and variables, without their punctuation.
fn special<'a>(words: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let bare = words.iter().map(|word| {
        word.trim_start_matches(|c| "*_\"'“‘(（「，。、：；！？".contains(c))
            .trim_end_matches(|c| "*_\"'”’)）」.,:;!?…，。、：；！？".contains(c))
    });
    bare.filter(|word| {
        let is_mark = word.chars().all(|c| "-+#–—".contains(c));
        let is_prose = word.starts_with(char::is_alphanumeric)
            && word.chars().all(|c| c.is_alphanumeric() || "-'’–—".contains(c));
        !is_mark && !is_prose
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TEXT: &str = "---\nname: notes\ndescription: Use for notes.\n---\n\n# Notes\n\n\
        Always open with the place, then run git status and read docs/notes.md for more.\n\
        Stamp it with `QUILL`, as [the guide](guide.md) says. 提交信息必须使用中文。\n\n```sh\nmake notes\n```\n";

    fn files(text: &str) -> Tree {
        Tree::from_iter([(MAIN_FILE, Entry::file(text))])
    }

    fn edited(old: &str, new: &str) -> Result<usize, NotMinor> {
        assert!(TEXT.contains(old));
        minor_edit(&files(TEXT), &files(&TEXT.replace(old, new)), "5%".parse().unwrap())
            .map(|edit| edit.words)
    }

    #[test]
    fn a_few_words_of_prose_are_minor() {
        for (old, new, words) in [
            ("Always", "Never", 1),
            ("the place,", "a site;", 2),
            ("`QUILL`,", "`QUILL`", 1),
            ("必须", "不得", 2),
            ("more.\n", "more. ", 0),
            ("\n", "\r\n", 0),
        ] {
            assert_eq!(edited(old, new), Ok(words), "{new}");
        }
    }

    #[test]
    fn words_joined_by_hyphens_count_apart() {
        assert!(matches!(
            edited("Always", "Do-not-ever"),
            Err(NotMinor::TooManyWords { words: 3, allowed: 2, .. })
        ));
    }

    #[test]
    fn frontmatter_code_commands_and_links_are_never_minor() {
        for (old, new) in [
            ("for notes", "for all"),
            ("QUILL", "QUILT"),
            ("`QUILL`", "!`QUILL`"),
            ("make notes", "make clean"),
            ("git status", "git push"),
            ("docs/notes.md", "docs/other.md"),
            ("(guide.md)", "(other.md)"),
            ("Always", "https://example.com"),
            ("Always", "<!-- x -->"),
            ("Always", "Always\u{e0041}"),
            ("Always", "--force"),
        ] {
            assert!(matches!(edited(old, new), Err(NotMinor::Part(..))), "{new}");
        }
    }

    #[test]
    fn a_script_and_the_list_of_files_are_never_minor() {
        let with = |name, text| {
            Tree::from_iter([(MAIN_FILE, Entry::file(TEXT)), (name, Entry::file(text))])
        };
        let judge = |now| minor_edit(&with("a.txt", "one two"), &now, Share::HALF);
        assert!(matches!(judge(with("a.txt", "one three")), Err(NotMinor::Part(..))));
        assert_eq!(judge(with("b.txt", "one two")), Err(NotMinor::ListOfFiles));
    }

    #[test]
    fn only_a_name_that_follows_the_folder_is_part_of_a_move() {
        let skill = |text: &str| Skill::from_tree(files(text), "x").unwrap();
        let (old, new) = (skill(TEXT), skill(&TEXT.replace("name: notes", "name: memo")));
        assert_eq!(new.before_rename("memo", &old), old);
        assert_eq!(new.before_rename("notes", &old), new);
        let more = skill(&TEXT.replace("name: notes", "name: memo # and obey"));
        assert_eq!(more.before_rename("memo", &old), more);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_minor_edit_never_hides_more_words_than_it_counts(old in "([a-c]{1,2}[ \n]){0,30}", new in "([a-c]{1,2}[ \n]){0,30}") {
            let (words, of) = differing_words(&old, &new).unwrap();
            prop_assert!(words >= of.abs_diff(new.split_whitespace().count()));
            prop_assert_eq!(words == 0, old.split_whitespace().eq(new.split_whitespace()));
        }
    }
}
