use std::io::{Cursor, Write};

use lopdf::{Document, Object, Stream, dictionary};
use zip::write::SimpleFileOptions;

use super::Format;

const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn package(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn leads_to(kind: &str, target: &str) -> String {
    format!(
        r#"<Relationships><Relationship Id="one" Type="{RELATIONSHIPS}/{kind}" Target="{target}"/></Relationships>"#
    )
}

#[test]
fn a_word_file_gives_its_paragraphs_lists_and_tables() {
    let cell = |text| format!("<w:tc><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>");
    let body = format!(
        "<w:document><w:body><w:p><w:r><w:t>Rain &amp; ha</w:t></w:r><w:r><w:t>il</w:t></w:r></w:p>\
        <w:p><w:pPr><w:pStyle w:val=\"ListBullet\"/></w:pPr><w:r><w:t>Wind</w:t></w:r></w:p>\
        <w:tbl><w:tr>{}{}</w:tr></w:tbl></w:body></w:document>",
        cell("May"),
        cell("41 mm"),
    );

    let text = Format::Word.extract(&package(&[("word/document.xml", &body)])).unwrap();

    for part in ["Rain & hail", "- Wind", "| May | 41 mm |"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_deck_gives_its_slides() {
    let list = r#"<p:presentation><p:sldIdLst><p:sldId id="256" r:id="one"/></p:sldIdLst></p:presentation>"#;
    let slide = "<p:sld><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>Harvest</a:t></a:r></a:p>\
        </p:txBody></p:sp></p:spTree></p:cSld></p:sld>";
    let deck = package(&[
        ("ppt/presentation.xml", list),
        ("ppt/_rels/presentation.xml.rels", &leads_to("slide", "slides/slide1.xml")),
        ("ppt/slides/slide1.xml", slide),
    ]);

    let text = Format::PowerPoint.extract(&deck).unwrap();

    assert!(text.contains("slide 1") && text.contains("Harvest"), "{text}");
}

#[test]
fn a_workbook_gives_values_and_formulas_however_far_apart() {
    let sheet = r#"<worksheet><sheetData>
        <row r="1"><c r="A1" t="inlineStr"><is><t>Crates</t></is></c><c r="B1"><v>12</v></c></row>
        <row r="2"><c r="AA2"><f>B1*2</f><v>24</v></c></row>
        <row r="1048576"><c r="XFD1048576"><f>SUM(B1:B9)</f><v></v></c></row>
        </sheetData></worksheet>"#;
    let workbook = package(&[
        ("_rels/.rels", &leads_to("officeDocument", "xl/workbook.xml")),
        (
            "xl/workbook.xml",
            r#"<workbook><sheets><sheet name="Stock" r:id="one"/></sheets></workbook>"#,
        ),
        ("xl/_rels/workbook.xml.rels", &leads_to("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", sheet),
    ]);

    assert_eq!(
        Format::Excel.extract(&workbook).unwrap(),
        "## Sheet: Stock\nA1: Crates | B1: 12\nAA2: 24 (=B1*2)\nXFD1048576: =SUM(B1:B9)\n\n"
    );
}

#[test]
fn a_pdf_gives_words_and_lines_where_the_pen_jumps_and_its_fields() {
    let mut document = Document::with_version("1.5");
    let pages = document.new_object_id();
    let form = document.new_object_id();
    let draws_itself = Stream::new(dictionary! {"Subtype" => "Form"}, b"/Loop Do".to_vec());
    document.objects.insert(form, draws_itself.into());
    let drawn = "BT /F 10 Tf 9 90 Td [(Ra) 20 (in) -300 (fell)] TJ 0 -12 Td (al) Tj 10 0 Td (l) Tj \
        40 0 Td (day) Tj ET /Loop Do";
    let content = document.add_object(Stream::new(dictionary! {}, drawn.into()));
    let font = dictionary! {"Type" => "Font", "Subtype" => "Type1", "BaseFont" => "Helvetica"};
    let field = dictionary! {"T" => Object::string_literal("Owner"), "V" => Object::string_literal("A. B.")};
    let page = document.add_object(dictionary! {
        "Type" => "Page",
        "Parent" => pages,
        "Contents" => content,
        "Annots" => vec![field.into()],
        "Resources" => dictionary! {
            "Font" => dictionary! {"F" => font},
            "XObject" => dictionary! {"Loop" => form},
        },
    });
    let tree = dictionary! {"Type" => "Pages", "Kids" => vec![page.into()], "Count" => 1};
    document.objects.insert(pages, tree.into());
    let catalog = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => pages});
    document.trailer.set("Root", catalog);
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).unwrap();

    assert_eq!(
        Format::Pdf.extract(&bytes).unwrap(),
        "## Page 1\nRain fell\nall day\n[Owner: A. B.]\n\n"
    );
}

#[test]
fn text_with_a_documents_name_is_not_that_document() {
    for name in ["a.DOCX", "a.xlsx", "a.pptx", "a.pdf"] {
        assert!(Format::of(name).unwrap().extract(b"# A report\n").is_err(), "{name}");
    }
}
