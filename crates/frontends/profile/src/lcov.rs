//! Line coverage as an LCOV tracefile, which `genhtml` and editors read.

use std::collections::BTreeMap;

use hsxdbg::Profile;

use crate::on_one_line;

pub fn report(profile: &Profile) -> String {
    // Samples count no calls, and name only the functions that ran.
    let mut defined = BTreeMap::<_, BTreeMap<String, (u32, u64)>>::new();
    for function in &profile.functions {
        let place = &function.place;
        if let (Some(file), Some(line), Some(name), Some(calls)) =
            (&place.file, place.line, &place.function, function.calls)
        {
            let name = on_one_line(name).replace(',', " ");
            defined.entry((file, &place.path)).or_default().entry(name).or_insert((line, 0)).1 +=
                calls;
        }
    }
    let mut lines = Vec::new();
    for file in &profile.files {
        let functions = defined.remove(&(&file.file, &file.path)).unwrap_or_default();
        lines.extend([
            "TN:".to_owned(),
            format!("SF:{}", on_one_line(file.path.as_ref().unwrap_or(&file.file))),
        ]);
        lines.extend(functions.iter().map(|(name, (line, _))| format!("FN:{line},{name}")));
        lines.extend(functions.iter().map(|(name, (_, calls))| format!("FNDA:{calls},{name}")));
        lines.push(format!("FNF:{}", functions.len()));
        lines.push(format!("FNH:{}", functions.values().filter(|(_, calls)| *calls > 0).count()));
        lines.extend(file.lines.iter().map(|line| format!("DA:{},{}", line.line, line.hits)));
        lines.push(format!("LF:{}", file.lines.len()));
        lines.push(format!("LH:{}", file.lines.iter().filter(|line| line.hits > 0).count()));
        lines.push("end_of_record".to_owned());
    }
    lines.join("\n") + "\n"
}
