//! bindgen's output, reshaped for tables: each function becomes an alias for its pointer type.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, ForeignItem, ImplItem, Item, Type, parse_quote};

use super::routine_list::RoutineList;

pub struct Bindings {
    types: Vec<Item>,
    prototypes: BTreeMap<String, Type>,
}

impl Bindings {
    /// Parses the listed routines, and the types that they and `builder` ask for.
    pub fn parse(builder: bindgen::Builder, header: &Path, list: &RoutineList) -> Result<Self> {
        let newtype = bindgen::EnumVariation::NewType { is_bitfield: false, is_global: false };
        let text = list
            .all()
            .fold(builder, |builder, routine| builder.allowlist_function(routine))
            .header(header.to_string_lossy())
            .use_core()
            .generate_comments(false)
            .layout_tests(false)
            .derive_default(true)
            .default_enum_style(newtype)
            .formatter(bindgen::Formatter::None)
            .generate()?
            .to_string();

        let mut bindings = Self { types: Vec::new(), prototypes: BTreeMap::new() };
        for item in syn::parse_file(&text)?.items {
            let Item::ForeignMod(block) = item else {
                bindings.types.push(item);
                continue;
            };
            for item in block.items {
                let ForeignItem::Fn(function) = item else { continue };
                let syn::Signature { ident, inputs, output, .. } = function.sig;
                let inputs = inputs.iter().filter(|input| matches!(input, FnArg::Typed(_)));
                let prototype = parse_quote!(unsafe extern "C" fn(#(#inputs),*) #output);
                bindings.prototypes.insert(ident.to_string(), prototype);
            }
        }
        Ok(bindings)
    }

    /// Fails unless every one of these routines is declared.
    pub fn require<'a>(&self, routines: impl Iterator<Item = &'a String>, of: &str) -> Result<()> {
        let missing: Vec<_> = routines.filter(|r| !self.prototypes.contains_key(*r)).collect();
        ensure!(missing.is_empty(), "{of} does not declare {missing:?}");
        Ok(())
    }

    /// Fails if an older release lacks a required routine, or gives any symbol another prototype.
    pub fn check_against(&self, older: &Self, list: &RoutineList, of: &str) -> Result<()> {
        older.require(list.required.iter(), of)?;
        for (name, theirs) in &older.prototypes {
            let ours = self.prototypes.get(name).map(|ours| self.canonical(ours));
            let (ours, theirs) = (ours.unwrap_or_default(), older.canonical(theirs));
            ensure!(ours == theirs, "{name} is `{ours}`, but in {of} it is `{theirs}`");
        }
        let absent: Vec<_> = list.all().filter(|r| !older.prototypes.contains_key(*r)).collect();
        eprintln!("{of} agrees on {} routines, and lacks {absent:?}", older.prototypes.len());
        Ok(())
    }

    /// A type with its aliases resolved and its parameters unnamed.
    fn canonical(&self, of: &Type) -> String {
        let mut resolved = of.clone();
        Resolver(self).visit_type_mut(&mut resolved);
        resolved.to_token_stream().to_string()
    }

    fn alias(&self, name: &syn::Ident) -> Option<Type> {
        self.types.iter().find_map(|item| match item {
            Item::Type(alias) if alias.ident == *name => Some((*alias.ty).clone()),
            // bindgen writes the typedef of an enum as `pub use self::tag as name`.
            Item::Use(syn::ItemUse { tree: syn::UseTree::Path(path), .. }) => match &*path.tree {
                syn::UseTree::Rename(syn::UseRename { ident, rename, .. }) if rename == name => {
                    Some(parse_quote!(#ident))
                }
                _ => None,
            },
            _ => None,
        })
    }

    /// Gives a result code a `name` method, which works where no driver call is allowed.
    pub fn name_codes(&mut self, code: &str) {
        let mut arms = BTreeMap::new();
        for item in &self.types {
            let Item::Impl(block) = item else { continue };
            if block.self_ty.to_token_stream().to_string() != code {
                continue;
            }
            for item in &block.items {
                let ImplItem::Const(syn::ImplItemConst { ident, expr, .. }) = item else {
                    continue;
                };
                let name = ident.to_string();
                let arm: syn::Arm = parse_quote!(Self::#ident => Some(#name),);
                // A code with two names keeps its first.
                arms.entry(expr.to_token_stream().to_string()).or_insert(arm);
            }
        }
        let (code, arms) = (format_ident!("{code}"), arms.values());
        self.types.push(parse_quote! {
            impl #code {
                pub const fn name(self) -> Option<&'static str> {
                    match self { #(#arms)* _ => None }
                }
            }
        });
    }

    /// Everything but the prototypes, for a vendor that reshapes it further.
    pub fn types_mut(&mut self) -> &mut Vec<Item> {
        &mut self.types
    }

    /// The text of the checked-in file.
    pub fn render(&self, vendor: &str, from: &str) -> String {
        let mut items: Vec<Item> = Vec::new();
        for item in self.types.iter().cloned() {
            // bindgen can write one `impl` block for each constant.
            if let (Some(Item::Impl(last)), Item::Impl(next)) = (items.last_mut(), &item)
                && (last.trait_.is_none() && next.trait_.is_none())
                && last.self_ty.to_token_stream().to_string()
                    == next.self_ty.to_token_stream().to_string()
            {
                last.items.extend(next.items.iter().cloned());
            } else {
                items.push(item);
            }
        }
        items.extend(self.prototypes.iter().map(|(name, prototype)| -> Item {
            let name = format_ident!("{name}");
            parse_quote!(pub type #name = #prototype;)
        }));
        let code = prettyplease::unparse(&syn::File { shebang: None, attrs: Vec::new(), items });
        format!(
            "// @generated by `cargo xtask bindgen {vendor}` from {from}. Do not edit.\n\n{code}"
        )
    }
}

struct Resolver<'a>(&'a Bindings);

impl VisitMut for Resolver<'_> {
    fn visit_type_mut(&mut self, node: &mut Type) {
        while let Type::Path(path) = node
            && let Some(target) = path.path.get_ident().and_then(|name| self.0.alias(name))
        {
            *node = target;
        }
        visit_mut::visit_type_mut(self, node);
    }

    // A pointer that becomes `const` is passed as before.
    fn visit_type_ptr_mut(&mut self, node: &mut syn::TypePtr) {
        (node.const_token, node.mutability) = (None, Some(Default::default()));
        visit_mut::visit_type_ptr_mut(self, node);
    }

    fn visit_bare_fn_arg_mut(&mut self, node: &mut syn::BareFnArg) {
        node.name = None;
        visit_mut::visit_bare_fn_arg_mut(self, node);
    }
}
