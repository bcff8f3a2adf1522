//! What a font's codes mean, and how far each moves the pen.

use lopdf::{Dictionary, Document, Encoding, Object};

use super::numbers;

pub struct Font<'a> {
    pub encoding: Encoding<'a>,
    code_bytes: usize,
    /// Ranges of codes, each with its width in thousandths of the font's size.
    widths: Vec<(f32, f32, f32)>,
    usual_width: f32,
}

impl<'a> Font<'a> {
    pub fn of(document: &'a Document, font: &'a Object) -> lopdf::Result<Self> {
        let font = document.dereference(font)?.1.as_dict()?;
        let encoding = font.get_font_encoding(document)?;
        let array = |from: &'a Dictionary, key: &[u8]| {
            from.get_deref(key, document).and_then(Object::as_array).map_or(&[][..], Vec::as_slice)
        };
        let number = |from: &Dictionary, key: &[u8]| from.get(key).and_then(Object::as_float);
        let from_code = |first: f32, widths: &[Object]| {
            let numbered = numbers(widths).into_iter().enumerate();
            numbered.map(move |(index, width)| (first + index as f32, first + index as f32, width))
        };
        let Some(descendant) = array(font, b"DescendantFonts").first() else {
            let first = number(font, b"FirstChar").unwrap_or_default();
            let widths = from_code(first, array(font, b"Widths")).collect();
            return Ok(Self { encoding, code_bytes: 1, widths, usual_width: 500.0 });
        };
        let descendant = document.dereference(descendant)?.1.as_dict()?;
        let mut widths = Vec::new();
        // Each entry is `first [width...]`, or `first last width`.
        let mut entries = array(descendant, b"W").iter();
        while let (Some(first), Some(second)) = (entries.next(), entries.next()) {
            match document.dereference(second)?.1 {
                Object::Array(each) => widths.extend(from_code(first.as_float()?, each)),
                last => {
                    let width = entries.next().map_or(Ok(0.0), Object::as_float)?;
                    widths.push((first.as_float()?, last.as_float()?, width));
                }
            }
        }
        let usual_width = number(descendant, b"DW").unwrap_or(1000.0);
        Ok(Self { encoding, code_bytes: 2, widths, usual_width })
    }

    pub fn width(&self, bytes: &[u8]) -> f32 {
        let of_code = |bytes: &[u8]| {
            let code = bytes.iter().fold(0.0, |code, byte| code * 256.0 + f32::from(*byte));
            let range =
                self.widths.iter().find(|(first, last, _)| (*first..=*last).contains(&code));
            range.map_or(self.usual_width, |(.., width)| *width)
        };
        bytes.chunks(self.code_bytes).map(of_code).sum()
    }
}
