//! A flame graph: each function a box as wide as its cost, on top of its caller. It has no script.

use crate::tree::{Node, Tree};
use crate::{grouped, share, unit_name};

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const HEADING: f64 = 44.0;
const ROW: f64 = 18.0;
/// Of the monospaced font.
const CHARACTER_WIDTH: f64 = 7.25;
const NARROWEST: f64 = 0.3;

fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // XML cannot hold these at all.
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// The same name has the same colour in every graph.
fn colour(node: &Node) -> String {
    let [hue, lightness, ..] = crc32fast::hash(node.name.as_bytes()).to_le_bytes().map(u16::from);
    match node.function {
        Some(_) => format!(
            "#{:02x}{:02x}{:02x}",
            236 + lightness / 16,
            130 + hue * 3 / 8,
            70 + lightness / 6
        ),
        None => "#c9d3e0".to_owned(),
    }
}

fn label(name: &str, width: f64) -> String {
    let room = ((width - 6.0) / CHARACTER_WIDTH) as usize;
    match name.chars().count() {
        length if length <= room => name.to_owned(),
        _ if room < 3 => String::new(),
        _ => name.chars().take(room - 1).chain(['…']).collect(),
    }
}

pub fn svg(tree: &Tree) -> String {
    let (whole, unit) = (tree.nodes[0].total, unit_name(tree.profile.unit));
    let pixels = |cost: u64| cost as f64 * (WIDTH - 2.0 * MARGIN) / whole.max(1) as f64;
    let boxes = Vec::from_iter(tree.walk().filter(|(node, ..)| pixels(node.total) >= NARROWEST));
    let rows = boxes.iter().map(|(_, depth, _)| depth + 1).max().unwrap_or(0);
    let height = HEADING + rows as f64 * ROW + MARGIN;
    let subject = match &tree.profile.tracks[..] {
        [only] => crate::on_one_line(&only.name),
        several => format!("{} tasks", several.len()),
    };
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="ui-monospace, Menlo, Consolas, monospace" font-size="12">
<style>g:hover rect {{ stroke: #222 }}</style>
<rect width="100%" height="100%" fill="#fdfdfb"/>
<text x="{MARGIN}" y="26" font-size="16">{}: {} {unit}</text>
"##,
        escaped(&subject),
        grouped(whole),
    );
    for (node, depth, offset) in boxes {
        let (x, y, width) = (
            MARGIN + pixels(offset),
            height - MARGIN - (depth + 1) as f64 * ROW,
            pixels(node.total),
        );
        let tip = format!(
            "{}: {} {unit} ({}), of which {} in itself",
            node.name,
            grouped(node.total),
            share(node.total, whole),
            grouped(node.own)
        );
        svg += &format!(
            r#"<g><title>{}</title><rect x="{x:.2}" y="{y}" width="{:.2}" height="{}" rx="2" fill="{}"/><text x="{:.2}" y="{}">{}</text></g>"#,
            escaped(&tip),
            (width - 0.5).max(NARROWEST),
            ROW - 1.0,
            colour(node),
            x + 3.0,
            y + 12.5,
            escaped(&label(&node.name, width)),
        );
        svg.push('\n');
    }
    svg + "</svg>\n"
}
