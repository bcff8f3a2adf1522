//! A PDF's text, in the order in which it is drawn, and its filled-in fields.
//!
//! A PDF need hold no spaces or line ends, so they are put in where the pen jumps. lopdf's own
//! `extract_text` does not follow the pen, and runs such words together.

mod font;

use std::collections::HashMap;
use std::fmt::Write;

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, decode_text_string};

use super::{Extracted, MAX_CHARACTERS};
use font::Font;

/// Forms may draw other forms, or themselves.
const MAX_FORM_DEPTH: usize = 4;
/// Jumps of the pen, as shares of the font's size.
const WORD_GAP: f32 = 0.17;
const LINE_GAP: f32 = 0.6;

pub fn text(bytes: &[u8]) -> Extracted {
    let document = Document::load_mem(bytes)?;
    if document.is_encrypted() {
        return Err("it needs a password".into());
    }
    let mut text = String::new();
    for (number, id) in document.get_pages() {
        let (own, inherited) = document.get_page_resources(id)?;
        let resources = own.or_else(|| document.get_dictionary(*inherited.first()?).ok());
        let mut page = Page { document: &document, text: String::new(), pen: None };
        page.draw(&document.get_page_content(id), resources, IDENTITY, 0)?;
        page.add_annotations(document.get_dictionary(id)?);
        let drawn = Some(page.text.trim()).filter(|drawn| !drawn.is_empty());
        write!(text, "## Page {number}\n{}\n\n", drawn.unwrap_or("[no text]"))?;
        if text.len() > MAX_CHARACTERS {
            break;
        }
    }
    Ok(text)
}

/// The six numbers by which a PDF scales, turns and moves.
type Matrix = [f32; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

fn product([a, b, c, d, e, f]: Matrix, [g, h, i, j, x, y]: Matrix) -> Matrix {
    [
        a * g + b * i,
        a * h + b * j,
        c * g + d * i,
        c * h + d * j,
        e * g + f * i + x,
        e * h + f * j + y,
    ]
}

fn moved(matrix: Matrix, x: f32, y: f32) -> Matrix {
    product([1.0, 0.0, 0.0, 1.0, x, y], matrix)
}

fn numbers(objects: &[Object]) -> Vec<f32> {
    objects.iter().filter_map(|object| object.as_float().ok()).collect()
}

/// What the operators `q` and `Q` save and restore.
#[derive(Clone, Copy)]
struct State<'a> {
    transform: Matrix,
    font: Option<&'a Font<'a>>,
    size: f32,
    leading: f32,
}

struct Page<'a> {
    document: &'a Document,
    text: String,
    /// Where the last text ended.
    pen: Option<(f32, f32)>,
}

impl<'a> Page<'a> {
    fn draw(
        &mut self,
        content: &[u8],
        resources: Option<&'a Dictionary>,
        transform: Matrix,
        depth: usize,
    ) -> lopdf::Result<()> {
        let document = self.document;
        let listed = |kind: &[u8]| document.get_dict_in_dict(resources?, kind).ok();
        let fonts: HashMap<&[u8], Font> = (listed(b"Font").into_iter().flatten())
            .filter_map(|(name, font)| Some((name.as_slice(), Font::of(document, font).ok()?)))
            .collect();
        let mut state = State { transform, font: None, size: 1.0, leading: 0.0 };
        let mut saved = Vec::new();
        let mut line = IDENTITY;
        let mut place = IDENTITY;
        for operation in Content::decode(content)?.operations {
            let operator = operation.operator.as_str();
            let name = operation.operands.first().and_then(|first| first.as_name().ok());
            match (operator, numbers(&operation.operands).as_slice()) {
                ("q", _) => saved.push(state),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("cm", &[a, b, c, d, e, f]) => {
                    state.transform = product([a, b, c, d, e, f], state.transform);
                }
                ("Tf", &[size]) => {
                    state.font = name.and_then(|name| fonts.get(name));
                    state.size = size;
                }
                ("TL", &[leading]) => state.leading = leading,
                ("BT", _) => line = IDENTITY,
                ("Tm", &[a, b, c, d, e, f]) => line = [a, b, c, d, e, f],
                ("Td", &[x, y]) => line = moved(line, x, y),
                ("TD", &[x, y]) => {
                    line = moved(line, x, y);
                    state.leading = -y;
                }
                ("T*" | "'" | "\"", _) => line = moved(line, 0.0, -state.leading),
                ("Do", _) if depth < MAX_FORM_DEPTH => {
                    let found = listed(b"XObject").zip(name);
                    let object = found.and_then(|(all, name)| all.get_deref(name, document).ok());
                    if let Some(Object::Stream(form)) = object
                        && form.dict.get(b"Subtype").and_then(Object::as_name).ok() == Some(b"Form")
                    {
                        let own = document.get_dict_in_dict(&form.dict, b"Resources").ok();
                        let content = form.get_plain_content()?;
                        self.draw(&content, own.or(resources), state.transform, depth + 1)?;
                    }
                }
                _ => {}
            }
            if ["BT", "Tm", "Td", "TD", "T*", "'", "\""].contains(&operator) {
                place = line;
            }
            let parts = match (operator, operation.operands.last()) {
                ("TJ", Some(Object::Array(parts))) => parts.as_slice(),
                ("Tj" | "'" | "\"", Some(string)) => std::slice::from_ref(string),
                _ => &[],
            };
            for part in parts {
                place = self.show(part, place, state);
            }
        }
        Ok(())
    }

    /// Adds a string, or moves back by a number. Returns where the next part starts.
    fn show(&mut self, part: &Object, place: Matrix, state: State) -> Matrix {
        let advanced = |thousandths: f32| moved(place, thousandths / 1000.0 * state.size, 0.0);
        let (Ok(bytes), Some(font)) = (part.as_str(), state.font) else {
            return advanced(-part.as_float().unwrap_or_default());
        };
        let [cos, sin, _, _, x, y] = product(place, state.transform);
        if let Some((pen_x, pen_y)) = self.pen {
            let size = (cos * cos + sin * sin) * state.size.abs();
            let along = ((x - pen_x) * cos + (y - pen_y) * sin) / size;
            let across = ((y - pen_y) * cos - (x - pen_x) * sin) / size;
            if across.abs() > LINE_GAP {
                self.text.push('\n');
            } else if along.abs() > WORD_GAP && !self.text.ends_with(' ') {
                self.text.push(' ');
            }
        }
        self.text += &Document::decode_text(&font.encoding, bytes).unwrap_or("\u{fffd}".into());
        let end = advanced(font.width(bytes));
        let [.., x, y] = product(end, state.transform);
        self.pen = Some((x, y));
        end
    }

    /// Adds the values of a page's form fields, and its notes.
    fn add_annotations(&mut self, page: &'a Dictionary) {
        let document = self.document;
        let all = page.get_deref(b"Annots", document).and_then(Object::as_array);
        for annotation in all.into_iter().flatten() {
            let Ok((_, Object::Dictionary(own))) = document.dereference(annotation) else {
                continue;
            };
            let parent = document.get_dict_in_dict(own, b"Parent").unwrap_or(own);
            let text = |key: &[u8]| match own
                .get_deref(key, document)
                .or(parent.get_deref(key, document))
                .ok()?
            {
                Object::Name(name) => Some(String::from_utf8_lossy(name).into_owned()),
                string => decode_text_string(string).ok(),
            };
            if let Some(value) = text(b"V").or_else(|| text(b"Contents")) {
                self.text += &format!("\n[{}: {value}]", text(b"T").unwrap_or("note".into()));
            }
        }
    }
}
