//! The text of Word, Excel, PowerPoint and PDF files.
//!
//! An agent made them, and a few kilobytes can unpack to gigabytes or crash a parser. So each is read
//! by a copy of this program, which may die.

mod pdf;
#[cfg(test)]
mod tests;
mod workbook;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use undoc::model::{Block, ListInfo, ListType};
use undoc::render::{RenderOptions, SectionMarkerStyle};

use super::changes::clip;
use crate::base::interrupt;
use crate::base::text::keywords;
use crate::error::{Error, Result};
use crate::runner::sandbox::{Process, Sandbox, Scratch, Termination};

/// The first argument of the copy that reads a document.
const READER: &str = "--read-document";
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_MEMORY_BYTES: i64 = 512 << 20;
/// More than any judge is shown.
const MAX_CHARACTERS: usize = 1 << 20;

type Extracted = Result<String, Box<dyn std::error::Error>>;

keywords! {
    pub enum Format {
        Word = "Word",
        Excel = "Excel",
        PowerPoint = "PowerPoint",
        Pdf = "PDF",
    }
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_lowercase().as_str() {
            "docx" | "docm" | "dotx" => Some(Self::Word),
            "xlsx" | "xlsm" | "xltx" => Some(Self::Excel),
            "pptx" | "pptm" | "potx" => Some(Self::PowerPoint),
            "pdf" => Some(Self::Pdf),
            _ => None,
        }
    }

    /// The document's text, or a note in brackets on why there is none.
    pub fn read(self, bytes: &[u8]) -> Result<String> {
        let program = std::env::current_exe()
            .map_err(|cause| Error::new(format!("cannot find sugarpill's own file: {cause}")))?;
        let folder = Scratch::new()?;
        let reader = Process::new(program, folder.path()).args([READER, self.as_str()]);
        let finished = reader.stdin(bytes).timeout(TIME_LIMIT).run(&Sandbox::none())?;
        let text = String::from_utf8_lossy(&finished.stdout);
        match finished.exit {
            Termination::Interrupted => Err(interrupt::error()),
            Termination::Code(126 | 127) => {
                Err(Error::new("cannot start sugarpill to read a document")
                    .help("repeat the command; its file may have been replaced while it ran"))
            }
            Termination::Code(0) if text.trim().is_empty() => Ok("[it holds no text]".into()),
            Termination::Code(0) => Ok(text.into_owned()),
            _ => Ok(format!("[not a readable {self} file: it is damaged, locked or too large]")),
        }
    }

    fn extract(self, bytes: &[u8]) -> Extracted {
        match self {
            Self::Word => markdown(undoc::docx::DocxParser::from_bytes(bytes.into())?.parse()?),
            Self::PowerPoint => {
                markdown(undoc::pptx::PptxParser::from_bytes(bytes.into())?.parse()?)
            }
            Self::Excel => workbook::text(bytes),
            Self::Pdf => pdf::text(bytes),
        }
    }
}

fn markdown(mut document: undoc::Document) -> Extracted {
    document.sections.iter_mut().for_each(|section| mark_styled_lists(&mut section.content));
    let options = RenderOptions {
        max_heading_level: 6,
        preserve_line_breaks: true,
        escape_special_chars: false,
        section_markers: SectionMarkerStyle::Comment,
        ..RenderOptions::lossless()
    };
    Ok(undoc::render::to_markdown(&document, &options)?)
}

/// Marks the items that only Word's list styles make, as python-docx writes them. undoc reads them as prose.
fn mark_styled_lists(blocks: &mut [Block]) {
    let mut number = 0;
    for block in blocks {
        let Block::Paragraph(paragraph) = block else { continue };
        let list_type = match paragraph.style_id.as_deref().unwrap_or_default() {
            style if style.starts_with("ListBullet") => ListType::Bullet,
            style if style.starts_with("ListNumber") => ListType::Numbered,
            _ => ListType::None,
        };
        number = if list_type == ListType::Numbered { number + 1 } else { 0 };
        if list_type != ListType::None && paragraph.list_info.is_none() {
            let item = ListInfo { list_type, number: Some(number), ..ListInfo::default() };
            paragraph.list_info = Some(item);
        }
    }
}

/// If this process was started to read a document, prints the text of the one on its standard input.
pub fn run_reader() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == READER)?;
    let format: Format = arguments.next()?.to_str()?.parse().ok()?;
    exit_past_memory_limit();
    let print = || -> Result<(), Box<dyn std::error::Error>> {
        let mut bytes = Vec::new();
        io::copy(&mut io::stdin(), &mut bytes)?;
        let text = clip(&format.extract(&bytes)?, MAX_CHARACTERS);
        Ok(io::stdout().write_all(text.as_bytes())?)
    };
    Some(print().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

/// Watches this process's memory from a thread, since macOS does not enforce a resource limit on it.
fn exit_past_memory_limit() {
    const UNIT_BYTES: i64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let peak = || getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss()) * UNIT_BYTES;
    // The peak starts at that of the process which started this one.
    let limit = peak() + MAX_MEMORY_BYTES;
    std::thread::spawn(move || {
        while peak() < limit {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::process::exit(1);
    });
}
