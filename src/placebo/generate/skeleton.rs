//! A Markdown text of the skill, split into the markup that a wording keeps and the gaps that it fills.

use std::sync::LazyLock;

use regex::Regex;

use super::marks::Mark;
use super::renaming::Renaming;
use crate::placebo::bank::FACTS;
use crate::placebo::filler::Language;
use crate::placebo::length::{self, Size};
use crate::placebo::markup::{self, Line, LineKind, Style};
use crate::placebo::passage::FENCE_LANGUAGE;
use crate::placebo::words;

/// A bold opening or a code span of more words than this holds a sentence.
const LABEL_WORDS: usize = 3;
/// So does a column whose cells have more than this, on average.
const FACT_WORDS: usize = 5;
/// After so many words without a heading, the text turns to its next topic.
const TOPIC_WORDS: isize = 110;

/// What fills a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The first heading.
    Title,
    Heading,
    /// The heading of a section with several topics.
    Theme,
    /// The first paragraph.
    Opening,
    Sentences,
    /// What the gap's column of the topics is called.
    Label,
    /// The topic's fact in that column.
    Fact,
    /// That fact as a code span, without its backticks.
    Span,
    CodeLine,
    /// The topic's name, as that of a tag.
    Tag,
}

/// A place where the skill says something.
pub struct Gap {
    /// The markup between the gap before and this one.
    pub before: String,
    pub form: Form,
    pub language: Language,
    /// The size of the skill's own text here.
    pub size: Size,
    pub subject: Subject,
    /// The code spans, links and emphasis within the text.
    pub marks: Vec<Mark>,
    /// What stands between its lines, if it is wrapped.
    pub line_breaks: Vec<String>,
}

/// What a gap is about.
#[derive(Clone, Copy, Default)]
pub struct Subject {
    /// Counted in the order in which a wording takes its topics.
    pub topic: usize,
    /// A column of the topic's row: 0 for its name, or one of its facts.
    pub column: usize,
}

#[derive(Default)]
pub struct Skeleton {
    pub gaps: Vec<Gap>,
    /// The markup after the last gap.
    pub end: String,
}

struct Reader<'a> {
    skeleton: Skeleton,
    /// The language of the Han characters.
    han: Language,
    renaming: &'a Renaming,
    /// The skill's file that the text is from.
    path: &'a str,
    topic: usize,
    /// How many words, and how many facts, the text has had since it turned to this topic.
    words: isize,
    facts: usize,
    /// The gap of the last heading.
    heading: Option<usize>,
    has_opened: bool,
}

impl Skeleton {
    /// Reads the text of the skill's file `path`, whose Han characters are in the language `han`.
    pub fn read(text: &str, path: &str, han: Language, renaming: &Renaming) -> Self {
        let skeleton = Self::default();
        let mut reader = Reader {
            skeleton,
            han,
            renaming,
            path,
            topic: 0,
            words: 0,
            facts: 0,
            heading: None,
            has_opened: false,
        };
        let lines = markup::lines(text, Style::Markdown);
        let is_of_table = |line: &Line| {
            line.kind == LineKind::TableRow
                || (line.kind == LineKind::Bare && text[line.span.clone()].contains('|'))
        };
        let belong_together = |line: &Line, next: &Line| {
            (is_of_table(line) && is_of_table(next)) || is_wrapped(text, line, next)
        };
        for block in lines.chunk_by(belong_together) {
            if is_of_table(&block[0]) {
                reader.table(text, block)
            } else {
                reader.block(text, block)
            }
        }
        reader.skeleton
    }
}

impl Reader<'_> {
    fn keep(&mut self, markup: &str) {
        self.skeleton.end += markup;
    }

    /// One line, or the lines of one wrapped paragraph.
    fn block(&mut self, text: &str, lines: &[Line]) {
        let (first, last) = (&lines[0], &lines[lines.len() - 1]);
        let content = &text[first.content.start..last.content.end];
        self.keep(&text[first.span.start..first.content.start]);
        match first.kind {
            _ if content.is_empty() => {}
            LineKind::Fence => self.keep(FENCE_LANGUAGE),
            LineKind::Code => {
                let subject = self.next_facts(length::words(content).div_ceil(2));
                self.add(Form::CodeLine, subject, content);
            }
            LineKind::Heading => self.heading(content),
            _ => {
                let earlier = self.skeleton.gaps.len();
                self.paragraph(content);
                let between =
                    |pair: &[Line]| text[pair[0].content.end..pair[1].content.start].to_owned();
                if let Some(gap) = self.skeleton.gaps[earlier..].last_mut() {
                    gap.line_breaks = lines.windows(2).map(between).collect();
                }
            }
        }
        self.keep(&text[last.content.end..last.span.end]);
    }

    fn heading(&mut self, text: &str) {
        static NUMBER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[0-9]{1,3}[0-9.]{0,6} ").expect("a valid pattern"));
        let (number, title) = text.split_at(NUMBER.find(text).map_or(0, |found| found.end()));
        self.keep(number);
        let form = if self.skeleton.gaps.is_empty() { Form::Title } else { Form::Heading };
        if form == Form::Heading {
            if self.heading.is_some_and(|index| index + 1 == self.skeleton.gaps.len()) {
                self.widen_heading();
            }
            self.heading = Some(self.skeleton.gaps.len());
            self.next_topic();
        }
        self.add(form, self.subject(), title);
    }

    /// A row for each topic and a column for each fact. A column of long cells has a sentence in each.
    fn table(&mut self, text: &str, lines: &[Line]) {
        let rows: Vec<String> =
            lines.iter().map(|line| text[line.content.clone()].replace("\\|", "/")).collect();
        let (first_gap, language) =
            (self.skeleton.gaps.len(), Language::of_text(&rows[0], self.han));
        let has_header = lines.get(1).is_some_and(|line| line.kind == LineKind::Bare);
        let mut column_words: Vec<Vec<usize>> = Vec::new();
        for (index, cell) in
            rows.iter().skip(usize::from(has_header)).flat_map(|row| row.split('|').enumerate())
        {
            column_words.resize(column_words.len().max(index + 1), Vec::new());
            column_words[index].push(length::words(cell));
        }
        let label_words = if language.has_spaces() { FACT_WORDS } else { 2 * FACT_WORDS };
        let is_long = |cells: &Vec<usize>| cells.iter().sum::<usize>() > label_words * cells.len();
        let long_columns: Vec<bool> = column_words.iter().map(is_long).collect();
        for (number, (line, row)) in lines.iter().zip(&rows).enumerate() {
            self.keep(&text[line.span.start..line.content.start]);
            for (index, cell) in row.split('|').enumerate() {
                self.keep(if index > 0 { "|" } else { "" });
                self.keep(&cell[..cell.len() - cell.trim_start().len()]);
                if cell.trim().is_empty() {
                    continue;
                }
                let form = match long_columns.get(index) {
                    _ if has_header && number == 0 => Form::Label,
                    Some(true) => Form::Sentences,
                    _ => Form::Fact,
                };
                let topic = self.topic + number.saturating_sub(2 * usize::from(has_header));
                self.inline(
                    form,
                    Subject { topic, column: index.saturating_sub(1) % (FACTS + 1) },
                    cell.trim(),
                );
                self.keep(&cell[cell.trim_end().len()..]);
            }
            self.keep(&text[line.content.end..line.span.end]);
        }
        // Cells of English names do not make a table English.
        if language != Language::English {
            self.skeleton.gaps[first_gap..].iter_mut().for_each(|gap| gap.language = language);
        }
    }

    /// Keeps the marks of a comment, which some agents hide from the model.
    fn paragraph(&mut self, text: &str) {
        let topic_words =
            TOPIC_WORDS * if Language::of_text(text, self.han).has_spaces() { 1 } else { 2 };
        if self.words > topic_words {
            self.widen_heading();
            self.next_topic();
        }
        let inside = text.strip_prefix("<!--").map_or(text, str::trim_start);
        self.keep(&text[..text.len() - inside.len()]);
        let content = inside.strip_suffix("-->").map_or(inside, str::trim_end);
        match enclosed(content, '<', '>') {
            _ if content.is_empty() => {}
            Some(tag) => self.tag(tag),
            None => self.prose(content),
        }
        self.keep(&inside[content.len()..]);
    }

    /// A tag and the one that closes it get the same name.
    fn tag(&mut self, tag: &str) {
        let name = words::of(tag).first().map_or(0, |name| name.key % 1000);
        self.keep(if tag.starts_with('/') { "</" } else { "<" });
        self.add(Form::Tag, Subject { topic: name as usize, column: 0 }, tag);
        self.keep(">");
    }

    /// Keeps an opening in bold or in code, as in "**Label:** text", and lets the text go on from it.
    fn prose(&mut self, text: &str) {
        let opening = |mark: &'static str| {
            let (lead, rest) = text.strip_prefix(mark)?.split_once(mark)?;
            (length::words(lead) > 0)
                .then(|| (mark, lead, rest.trim_start_matches([':', '：', ' ', '-', '–', '—'])))
        };
        let code = || opening("`").filter(|(_, code, _)| length::words(code) <= LABEL_WORDS);
        let Some((mark, lead, rest)) = opening("**").or_else(code) else {
            let form = if self.has_opened { Form::Sentences } else { Form::Opening };
            self.has_opened = true;
            return self.add(form, self.subject(), text);
        };
        let has_rest = length::words(rest) > 0;
        let is_label = has_rest && length::words(lead) <= LABEL_WORDS;
        let (form, subject, closing) = match mark {
            "`" => (Form::Span, self.next_facts(1), if has_rest { "`:" } else { "`." }),
            _ if is_label => (Form::Label, self.next_facts(1), ":**"),
            _ => (Form::Sentences, self.subject(), "**"),
        };
        self.keep(mark);
        self.add(form, subject, lead);
        self.keep(closing);
        if has_rest {
            self.keep(" ");
            self.add(Form::Sentences, subject, rest);
        }
    }

    /// A cell that is all one short code span stays one.
    fn inline(&mut self, form: Form, subject: Subject, text: &str) {
        match enclosed(text, '`', '`').filter(|code| length::words(code) <= LABEL_WORDS) {
            Some(code) => {
                self.keep("`");
                self.add(Form::Span, subject, code);
                self.keep("`");
            }
            None => self.add(form, subject, text),
        }
    }

    fn add(&mut self, form: Form, subject: Subject, text: &str) {
        let marks = Mark::all_in(text, form, &self.renaming.links_in(text, self.path));
        if let (Form::Span, [Mark::Path(path)]) = (form, &marks[..]) {
            return self.keep(path);
        }
        let size = Size::of(text);
        if size.words == 0 && !matches!(form, Form::Fact | Form::Label | Form::Span | Form::Tag) {
            return self.keep(if form == Form::CodeLine { "#" } else { "…" });
        }
        self.words += if matches!(form, Form::Sentences | Form::Opening) { size.words } else { 0 };
        let before = std::mem::take(&mut self.skeleton.end);
        let language = Language::of_text(text, self.han);
        self.skeleton.gaps.push(Gap {
            before,
            form,
            language,
            size,
            subject,
            marks,
            line_breaks: Vec::new(),
        });
    }

    fn subject(&self) -> Subject {
        Subject { topic: self.topic, column: 0 }
    }

    /// The first of `count` facts that this section has not had. It may be one of a later topic.
    fn next_facts(&mut self, count: usize) -> Subject {
        let subject =
            Subject { topic: self.topic + self.facts / FACTS, column: 1 + self.facts % FACTS };
        self.facts += count;
        subject
    }

    fn widen_heading(&mut self) {
        let gap = self.heading.and_then(|index| self.skeleton.gaps.get_mut(index));
        gap.into_iter()
            .filter(|gap| gap.form == Form::Heading)
            .for_each(|gap| gap.form = Form::Theme);
    }

    fn next_topic(&mut self) {
        self.topic += 1;
        self.words = 0;
        self.facts = 0;
    }
}

/// What stands between the two marks, if they are the ends of `text` and it has a word.
fn enclosed(text: &str, opening: char, closing: char) -> Option<&str> {
    let inside = text.strip_prefix(opening)?.strip_suffix(closing)?;
    (!inside.contains([opening, '\n']) && length::words(inside) > 0).then_some(inside)
}

/// Whether `next` only goes on with a sentence that was too long for `line`.
fn is_wrapped(text: &str, line: &Line, next: &Line) -> bool {
    let (this, following) = (&text[line.content.clone()], &text[next.content.clone()]);
    matches!(line.kind, LineKind::Paragraph | LineKind::ListItem)
        && next.kind == LineKind::Paragraph
        && this.ends_with(|c: char| {
            !crate::base::text::is_han_or_kana(c) && !".!?:>*。！？：".contains(c)
        })
        && !following.starts_with(['*', '<'])
}
