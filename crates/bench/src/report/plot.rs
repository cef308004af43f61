//! Bar charts of ratios to native Redis 8.8.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::table::amount;
use crate::results::{Row, Section, Target};
use crate::subject::Subject;

const WIDTH: i32 = 1040;
/// Where the bars start; their labels end here.
const AXIS: i32 = 500;
const LONGEST_BAR: i32 = 380;
const TOP: i32 = 84;
const GAP: i32 = 12;
/// Bars stop here, so that one outlier does not flatten the rest. Their labels stay true.
const MOST_SHOWN: f64 = 2.5;
const INK: RGBColor = RGBColor(0x24, 0x29, 0x2f);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// Draws the rows that have a ratio to native, with a bar for each of `subjects`.
pub fn ratios(path: &Path, title: &str, rows: &[&Row], subjects: &[Subject]) -> Result<()> {
    let subjects = subjects.iter().copied().filter(|&s| s != Subject::Native);
    let subjects: Vec<_> = subjects.collect();
    let is_alone = subjects.len() == 1;
    let is_drawn = |row: &&Row| {
        matches!(row.metric.target, Some(Target::Ratio(_))) && row.ratio(Subject::Xhash).is_some()
    };
    let rows: Vec<_> = rows.iter().copied().filter(is_drawn).collect();
    let ratios = (rows.iter()).flat_map(|row| subjects.iter().filter_map(|&s| row.ratio(s)));
    let most = ratios.fold(1.2, f64::max).min(MOST_SHOWN);
    let x_of = |ratio: f64| AXIS + (ratio.min(most) / most * f64::from(LONGEST_BAR)) as i32;
    let thickness = if is_alone { 22 } else { 13 };
    let group = thickness * subjects.len() as i32;
    let bottom = TOP + (group + GAP) * rows.len() as i32;

    let area = SVGBackend::new(path, (WIDTH as u32, (bottom + GAP) as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let heading = format!("{title}, relative to native Redis 8.8 (shorter is better)");
    text(&area, &heading, (16, 22), 22, HPos::Left)?;
    legend(&area, &subjects)?;
    text(
        &area,
        "native 8.8 = 1",
        (x_of(1.0), TOP - 14),
        15,
        HPos::Center,
    )?;
    let native = [(x_of(1.0), TOP - 4), (x_of(1.0), bottom)];
    area.draw(&PathElement::new(native, INK.mix(0.3)))?;

    for (row, top) in rows.iter().zip((TOP..).step_by((group + GAP) as usize)) {
        let label = label(row, is_alone);
        text(&area, &label, (AXIS - 8, top + group / 2), 16, HPos::Right)?;
        for (&subject, y) in subjects.iter().zip((top..).step_by(thickness as usize)) {
            let Some(ratio) = row.ratio(subject) else {
                continue;
            };
            let corners = [(AXIS, y), (x_of(ratio).max(AXIS + 1), y + thickness - 1)];
            area.draw(&Rectangle::new(corners, colour(subject).filled()))?;
            let (caption, at) = (caption(row, subject, ratio), y + thickness / 2);
            text(
                &area,
                &caption,
                (AXIS + LONGEST_BAR + 8, at),
                14,
                HPos::Left,
            )?;
        }
        if let Some(Target::Ratio(target)) = row.metric.target {
            target_mark(&area, (x_of(target), top - 2), thickness + 3)?;
        }
    }
    Ok(area.present()?)
}

/// The headline plot mixes sections, so there a label must say what its row measures.
fn label(row: &Row, is_alone: bool) -> String {
    let kind = match row.metric.section {
        Section::Memory if is_alone => "Memory: ",
        Section::Commands if is_alone => "CPU: ",
        _ => "",
    };
    format!("{kind}{}", row.metric.label)
}

fn caption(row: &Row, subject: Subject, ratio: f64) -> String {
    let summary = row.summary(subject).expect("it has a ratio");
    let bound = if summary.cut_short { "> " } else { "" };
    let figure = amount(summary.figure, row.metric.unit);
    format!("{bound}{ratio:.2} ({figure})")
}

fn legend(area: &Area, subjects: &[Subject]) -> Result<()> {
    let mut x = 16;
    for &subject in subjects {
        let swatch = [(x, 42), (x + 12, 54)];
        area.draw(&Rectangle::new(swatch, colour(subject).filled()))?;
        text(area, subject.title(), (x + 18, 48), 15, HPos::Left)?;
        x += 150;
    }
    target_mark(area, (x + 6, 41), 14)?;
    text(area, "target", (x + 18, 48), 15, HPos::Left)
}

fn target_mark(area: &Area, (x, y): (i32, i32), height: i32) -> Result<()> {
    let line = PathElement::new([(x, y), (x, y + height)], INK.stroke_width(2));
    Ok(area.draw(&line)?)
}

fn text(area: &Area, text: &str, at: (i32, i32), size: i32, side: HPos) -> Result<()> {
    let font = ("sans-serif", size).into_font().color(&INK);
    Ok(area.draw_text(text, &font.pos(Pos::new(side, VPos::Center)), at)?)
}

fn colour(subject: Subject) -> RGBColor {
    match subject {
        Subject::Xhash => RGBColor(0x1f, 0x77, 0xc8),
        Subject::Xhash72 | Subject::DropIn => RGBColor(0x8c, 0xc4, 0xf0),
        Subject::Valkey => RGBColor(0xe6, 0x9f, 0x00),
        Subject::Native | Subject::Flat | Subject::Bare => RGBColor(0xa0, 0xa6, 0xad),
    }
}
