//! Lists the kernels and variables of the files named on the command line.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1) {
        let contents = gpu_image::inspect(&std::fs::read(&path)?)?;
        println!("{}: {}", path.display(), contents.format);
        for code in contents.images {
            println!("  {} for {}", code.format, code.target);
            for kernel in code.kernels {
                let show = |p: &gpu_image::Param| format!("{:?} {}+{}", p.kind, p.offset, p.size);
                let params =
                    kernel.params.map(|params| params.iter().map(show).collect::<Vec<_>>());
                println!("    {}({})", kernel.symbol, params.map_or("?".into(), |p| p.join(", ")));
            }
            for global in code.globals {
                println!("    {}: {} bytes", global.symbol, global.size);
            }
        }
    }
    Ok(())
}
