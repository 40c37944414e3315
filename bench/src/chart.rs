//! Results as SVG: a panel of bars for each case, each panel on its own scale.

use crate::api::OURS;
use crate::report::duration;
use crate::timing::Times;

const COLUMNS: usize = 3;
const LINE: usize = 15;
/// The widths of a panel, of the names in it, and of its longest bar.
const PANEL: usize = 290;
const NAMES: usize = 104;
const BAR: f64 = 115.0;
/// These colours are legible on both light and dark pages, so the chart has no background.
const INK: &str = "#768390";
const ACCENT: &str = "#2b9348";

pub fn draw(machine: &str, results: &[(&str, Times)]) -> String {
    let machine = machine.replace('&', "&amp;").replace('<', "&lt;");
    let mut body =
        format!("<text y=\"{LINE}\">Median times; shorter is better. {machine}.</text>\n");
    let mut top = 3 * LINE;
    for row in results.chunks(COLUMNS) {
        for (column, (case, times)) in row.iter().enumerate() {
            let (left, panel) = (column * PANEL, panel(case, times));
            body += &format!("<g transform=\"translate({left} {top})\">\n{panel}</g>\n");
        }
        top += LINE * (2 + row.iter().map(|(_, times)| times.len()).max().unwrap_or(0));
    }
    let (width, height) = (COLUMNS * PANEL, top - LINE);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"11\" \
         fill=\"{INK}\">\n{body}</svg>\n"
    )
}

fn panel(case: &str, times: &Times) -> String {
    let longest = times.iter().map(|(_, quartiles)| quartiles.median).fold(0.0, f64::max);
    let mut panel = format!("<text font-size=\"13\" font-weight=\"bold\">{case}</text>\n");
    for (line, (contender, quartiles)) in (1..).zip(times) {
        let colour = if *contender == OURS { ACCENT } else { INK };
        let (y, width) = (line * LINE, (BAR * quartiles.median / longest).max(1.0));
        let (top, end, time) = (y - 9, NAMES as f64 + width + 5.0, duration(quartiles.median));
        panel += &format!(
            "<g fill=\"{colour}\"><text y=\"{y}\">{contender}</text>\
             <rect x=\"{NAMES}\" y=\"{top}\" width=\"{width:.1}\" height=\"10\"/>\
             <text x=\"{end:.1}\" y=\"{y}\">{time}</text></g>\n"
        );
    }
    panel
}
