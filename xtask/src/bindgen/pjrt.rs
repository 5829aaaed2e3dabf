//! The bindings of `pjrt-sys`. A plug-in's routines are slots of one table rather than symbols, so
//! each gets its slot's offset and the size of its arguments, as the C compiler works them out.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use quote::format_ident;
use syn::visit_mut::VisitMut;
use syn::{Expr, Item, ReturnType, parse_quote};

use super::bindings::Bindings;
use super::routine_list::RoutineList;
use crate::fetch::TENSORFLOW;
use crate::workspace;

const ROUTINES: &[&str] = &[
    "PJRT_Error_Destroy",
    "PJRT_Error_Message",
    "PJRT_Error_GetCode",
    "PJRT_Plugin_Initialize",
    "PJRT_Event_Destroy",
    "PJRT_Event_IsReady",
    "PJRT_Event_Await",
    "PJRT_Client_Create",
    "PJRT_Client_PlatformName",
    "PJRT_Client_PlatformVersion",
    "PJRT_Client_AddressableDevices",
    "PJRT_Client_Compile",
    "PJRT_Client_BufferFromHostBuffer",
    "PJRT_DeviceDescription_Id",
    "PJRT_DeviceDescription_Kind",
    "PJRT_Device_GetDescription",
    "PJRT_Device_MemoryStats",
    "PJRT_Executable_Destroy",
    "PJRT_Executable_NumOutputs",
    "PJRT_Executable_OptimizedProgram",
    "PJRT_Executable_Serialize",
    "PJRT_Executable_DeserializeAndLoad",
    "PJRT_LoadedExecutable_Destroy",
    "PJRT_LoadedExecutable_GetExecutable",
    "PJRT_LoadedExecutable_AddressableDevices",
    "PJRT_LoadedExecutable_Execute",
    "PJRT_Buffer_Destroy",
    "PJRT_Buffer_GetMemoryLayout",
    "PJRT_Buffer_OnDeviceSizeInBytes",
    "PJRT_Buffer_ToHostBuffer",
    "PJRT_Buffer_ReadyEvent",
    "PJRT_Buffer_UnsafePointer",
];

/// The other structs that start with their own size.
const SIZED: &[&str] = &[
    "PJRT_Api_Version",
    "PJRT_NamedValue",
    "PJRT_Program",
    "PJRT_ExecuteOptions",
    "PJRT_Buffer_MemoryLayout",
    "PJRT_Buffer_MemoryLayout_Tiled",
];

/// Older plug-ins lay these out in their own way, so only pointers to them may be used.
const HANDLES: [&str; 2] = ["PJRT_Error", "PJRT_Memory"];

pub fn generate() -> Result<Vec<(PathBuf, String)>> {
    let header = TENSORFLOW.fetch()?.join("tensorflow/include/xla/pjrt/c/pjrt_c_api.h");
    let mut probe = format!("#include \"{}\"\n", header.display());
    for name in ROUTINES {
        writeln!(probe, "const size_t OFFSET_{name} = offsetof(PJRT_Api, {name});")?;
        writeln!(probe, "const size_t SIZE_{name} = {name}_Args_STRUCT_SIZE;")?;
    }
    for name in SIZED {
        writeln!(probe, "const size_t SIZE_{name} = {name}_STRUCT_SIZE;")?;
    }
    let file = tempfile::Builder::new().suffix(".h").tempfile()?;
    std::fs::write(&file, probe)?;

    let builder = bindgen::builder()
        .allowlist_var("(OFFSET|SIZE)_PJRT_.*|PJRT_API_M(AJ|IN)OR")
        .allowlist_type([ROUTINES, SIZED].concat().join("|"))
        .opaque_type(HANDLES.join("|"))
        .blocklist_type(HANDLES.join("|"));
    let mut bindings = Bindings::parse(builder, file.path(), &RoutineList::default())?;
    describe(bindings.types_mut())?;
    bindings.name_codes("PJRT_Error_Code");
    let text = bindings.render("pjrt", &format!("pjrt_c_api.h of {}", TENSORFLOW.name));
    Ok(vec![(workspace::root().join("crates/pjrt-sys/src/bindings.rs"), text)])
}

/// Moves the probe's numbers, and each routine's result type, onto the structs that they belong to.
fn describe(items: &mut Vec<Item>) -> Result<()> {
    let (mut numbers, mut outputs) = (BTreeMap::<String, Expr>::new(), BTreeMap::new());
    items.retain_mut(|item| match item {
        Item::Const(number) if !number.ident.to_string().starts_with("PJRT_") => {
            numbers.insert(number.ident.to_string(), (*number.expr).clone());
            false
        }
        Item::Type(alias) if ROUTINES.iter().any(|name| alias.ident == name) => {
            let mut output = Output(parse_quote!(()));
            output.visit_type_mut(&mut alias.ty);
            outputs.insert(alias.ident.to_string(), output.0);
            false
        }
        _ => true,
    });
    let number = |key: String| numbers.get(&key).with_context(|| format!("{key} has no value"));

    for name in HANDLES.map(|name| format_ident!("{name}")) {
        items.push(parse_quote!(#[repr(C)] pub struct #name { _unused: [u8; 0] }));
    }
    for name in SIZED {
        let (size, name) = (number(format!("SIZE_{name}"))?, format_ident!("{name}"));
        items.push(parse_quote!(impl #name { pub const STRUCT_SIZE: usize = #size; }));
    }
    for &name in ROUTINES {
        let (offset, size) = (number(format!("OFFSET_{name}"))?, number(format!("SIZE_{name}"))?);
        let output = outputs.get(name).with_context(|| format!("{name} is not declared"))?;
        let args = format_ident!("{name}_Args");
        items.push(parse_quote! {
            unsafe impl crate::Routine for #args {
                const NAME: &'static str = #name;
                const OFFSET: usize = #offset;
                const STRUCT_SIZE: usize = #size;
                type Output = #output;
            }
        });
    }
    Ok(())
}

/// Finds what a function pointer returns.
struct Output(syn::Type);

impl VisitMut for Output {
    fn visit_return_type_mut(&mut self, node: &mut ReturnType) {
        if let ReturnType::Type(_, output) = node {
            self.0 = (**output).clone();
        }
    }
}
