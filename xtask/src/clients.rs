//! The tests in `tests/clients`, which drive the debug build with real clients.

use anyhow::{Result, ensure};

use crate::{checks, python, root, run, target, tools};

/// Those whose file's name contains `only`.
pub fn test(only: &str) -> Result<()> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(root().join("tests/clients"))? {
        let (path, is_wanted) =
            (entry?.path(), |name: &str| name.ends_with(".test.mjs") && name.contains(only));
        files.extend(
            path.file_name().is_some_and(|name| is_wanted(&name.to_string_lossy())).then_some(path),
        );
    }
    ensure!(!files.is_empty(), "no test file's name contains '{only}'");
    files.sort();
    checks::build_tests()?;
    tools::npm()?;

    let mut node = tools::node()?;
    node.args(["--test", "--test-reporter=spec", "--test-concurrency=2"]).args(&files);
    node.env("HSX_BUILD", target().join("debug")).env("HSX_PYTHON", python::environment()?);
    if std::env::var_os("HSX_DAP_SCHEMA").is_none() {
        node.env(
            "HSX_DAP_SCHEMA",
            python::debugpy()?
                .join("_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json"),
        );
    }
    if files.iter().any(|file| file.ends_with("vscode.test.mjs")) {
        node.env("HSX_VSIX", tools::vsix()?).env("HSX_CODE_SERVER", tools::code_server()?);
    }
    if files
        .iter()
        .any(|file| file.ends_with("vscode.test.mjs") || file.ends_with("jupyterlab.test.mjs"))
    {
        node.env("HSX_CHROMIUM", tools::chromium()?);
    }
    run(&mut node)
}
