//! `__global__`: a kernel's body gets a static variable that describes it. Every instance of a
//! template then has one too, however it comes to be instantiated.

use std::ops::Range;

use super::Rewriter;
use crate::image::RECORD;

/// Words that can end a template parameter without being its name.
const TYPE_WORDS: &[&str] = &[
    "typename", "class", "auto", "bool", "char", "short", "int", "long", "signed", "unsigned",
    "const",
];

impl Rewriter<'_> {
    pub(super) fn kernel(&mut self, at: usize) {
        let body = self.head().last().map(|last| self.tokens.skip_nested(last));
        let body = body.filter(|&body| self.tokens.is(body, "{"));
        let (Some(open), Some(body)) = (self.parameters(), body) else {
            return self.replace(at, "");
        };
        let tokens = &self.tokens;
        let params = tokens.items(open + 1..tokens.skip(open) - 1);
        let params: Vec<_> = params.into_iter().map(|param| tokens.spell(param)).collect();
        let bounds = self.specifier(&["__launch_bounds__"]);
        let bounds = bounds.map_or("()".into(), |at| tokens.spell(at + 1..tokens.skip(at + 1)));
        let name = self.full_name(open) + &self.template_arguments();
        let kernel = format!("::__se::Kernel<void({}), &{name}>", params.join(","));
        self.replace(at, self.attributes("used", "flatten, noipa"));
        self.insert_after(
            body,
            format!(
                " __attribute__((used)) static constexpr auto {RECORD} = {kernel}::record{bounds};"
            ),
        );
    }

    /// The name before the parameters, in a form that no parameter can hide.
    fn full_name(&self, open: usize) -> String {
        let tokens = &self.tokens;
        let before: Vec<usize> = tokens.outermost(self.start..open).collect();
        let mut first = before.iter().rev().find(|&&at| tokens.is_word(at)).map_or(open, |&at| at);
        if !tokens.is(first.wrapping_sub(1), "::") {
            return format!("::{}{}", self.namespaces.concat(), tokens.spell(first..open));
        }
        while tokens.is(first.wrapping_sub(1), "::") {
            let scope = first.wrapping_sub(2);
            let is_scope = tokens.is_word(scope) && !tokens.is_any(scope, &["void", "__global__"]);
            first -= 1 + usize::from(is_scope);
        }
        tokens.spell(first..open)
    }

    /// A template's own parameters as its arguments. Those that have no name are given one.
    fn template_arguments(&mut self) -> String {
        let Some(keyword) = self.specifier(&["template"]) else { return String::new() };
        let list = keyword + 2..self.tokens.skip_nested(keyword + 1) - 1;
        let mut arguments = Vec::new();
        for param in self.tokens.items(list).into_iter().filter(|param| !param.is_empty()) {
            let name = self.name_template_parameter(param.clone(), arguments.len());
            // What follows a pack can only be deduced.
            if self.tokens.outermost(param).any(|at| self.tokens.is(at, "...")) {
                arguments.push(name + "...");
                break;
            }
            arguments.push(name);
        }
        if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(",")) }
    }

    fn name_template_parameter(&mut self, param: Range<usize>, number: usize) -> String {
        let (tokens, last) = (&self.tokens, param.end - 1);
        // As in `float (*op)(float)`.
        let declarator = tokens.outermost(param.clone()).find(|&at| {
            tokens.is(at, "(") && tokens.is_any(at + 1, &["*", "&"]) && tokens.is(at + 3, ")")
        });
        let name = declarator.map_or(last, |open| open + 2);
        if name > param.start
            && tokens.is_word(name)
            && !tokens.is_any(name, TYPE_WORDS)
            && !tokens.is_any(name - 1, &["::"])
        {
            return tokens.spell(name..name + 1);
        }
        let name = format!(" __se_parameter_{number} ");
        self.insert_after(last, name.clone());
        name
    }
}
