//! Holds the two back ends of graph scripts to the same answers, on seeded random scripts. The test of the third syntax,
//! that of rules, is in `src/exec/flows`.

use std::collections::BTreeMap;

use lineal::{Engine, Options, Progress, Status};

use crate::folder::{Folder, Random, setting};

crate::tests![javascript_gives_the_same_on_both, ctl2_gives_the_same_on_both];

/// A letter for each type. A record has an `id`, and two fields of each: `i1`, `i2` and so on.
const TYPES: [(char, &str); 7] = [
    ('i', "integer"),
    ('l', "long"),
    ('n', "number"),
    ('d', "decimal"),
    ('s', "string"),
    ('b', "boolean"),
    ('t', "date"),
];

/// What a field of each type may hold, besides null.
const VALUES: [&[&str]; 7] = [
    &["0", "1", "2", "-7", "3", "12", "2147483647"],
    &["0", "1", "-2", "5", "4000000000", "9007199254740993"],
    &["0.0", "-0.0", "1.5", "-2.5", "0.1", "4.0", "1.0E15"],
    &["0.00", "1.00", "-2.55", "19.90", "0.05", "99999.99"],
    &["a", "Ab c", " x ", "12", "-3.5", "žluť", "true", "2024-02-29"],
    &["true", "false"],
    &["1970-01-01", "2024-02-29", "1969-12-31", "2025-12-31"],
];

/// For each type, its literals and then its forms, in which `@i` is an integer, and so on.
type Grammar = [(&'static str, &'static str); 7];

const CTL2: Grammar = [
    (
        "0;1;2;-3",
        "@i + @i;@i - @i;@i * @i;@i / @i;@i % @i;-(@i);abs(@i);length(@s);indexOf(@s, @s);str2integer(@s);long2integer(@l);\
      double2integer(@n);getYear(@t);min(@i, @i);bool2num(@b);nvl(@i, @i);@b ? @i : @i",
    ),
    (
        "0L;7L",
        "@l + @i;@l * @l;@l / @i;@l % @l;round(@n);date2long(@t);dateDiff(@t, @t, day);decimal2long(@d);max(@l, @l)",
    ),
    (
        "0.5;2.0",
        "@n + @i;@n - @l;@n * @n;@n / @n;@n % @n;-(@n);sqrt(@n);floor(@n);str2double(@s);decimal2double(@d);iif(@b, @n, @n)",
    ),
    (
        "1.5D;0.10D",
        "@d + @d;@d - @i;@d * @d;@d / @d;@d / @i;@d * 1.2;round(@d, 1);abs(@d);str2decimal(@s);nvl(@d, @d);@b ? @d : @d",
    ),
    (
        "\"\";\"a\"",
        "@s + @s;@s + @i;@s + @n;@s + @d;@s + @b;@s + @t;upperCase(@s);trim(@s);substring(@s, @i);left(@s, @i);\
      replace(@s, \"[a1]\", \"-\");concat(@s, @s);toString(@l);num2str(@n);date2str(@t, \"dd.MM.yy\");nvl2(@i, @s, @s);charAt(@s, @i)",
    ),
    (
        "true;false",
        "@i < @i;@i == @l;@n >= @i;@n == @n;@d > @i;@d != @d;@s == @s;@s < @s;@t <= @t;@b == @b;@b && @b;@b || @b;!(@b);\
      isnull(@n);@s == null;isBlank(@s);isInteger(@s);@s ~= \"[a-z]+\";contains(@s, @s)",
    ),
    ("2000-01-01", "dateAdd(@t, @i, month);extractDate(@t);long2date(@l);str2date(@s, \"yyyy-MM-dd\");nvl(@t, @t)"),
];

const JAVASCRIPT: Grammar = [
    (
        "0;1;2;-3",
        "@i + @i;@i - @i;@i * @i;@i % @i;-(@i);Math.abs(@i);(@s).length;(@s).indexOf(@s);(@t).getFullYear();Math.min(@i, @i);\
      @i ?? @i;@i || @i;@b ? @i : @i",
    ),
    ("0;7", "@l + @i;@l * @i;@l % @l;Math.round(@n);Math.floor(@d);(@t).getTime();Math.max(@l, @i)"),
    (
        "0.5;2.5",
        "@n + @i;@n - @l;@n * @n;@n / @n;@i / @i;@n % @n;@n ** @i;Math.sqrt(@n);Number(@s);parseFloat(@s);+(@s);@s ? @n : @n",
    ),
    ("$in[0].d1", "@d + @d;@d - @i;@d * @d;@d / @d;@d * 1.2;Math.abs(@d);@d ?? @d;@i ? @d : @d"),
    (
        "\"\";\"a\"",
        "@s + @s;@s + @i;@n + @s;@s + @d;@s + @b;`<${@l}>`;(@s).toUpperCase();(@s).trim();(@s).slice(@i);(@s).substring(@i, @i);\
      (@s).replace(\"a\", @s);String(@n);(@n).toFixed(1);(@t).toISOString();@s || @s;@s ?? @s;(@s).charAt(@i)",
    ),
    (
        "true;false",
        "@i < @i;@i == @l;@n >= @i;@n === @n;@d > @i;@d != @d;@s == @s;@s < @s;@i == @s;@t <= @t;@b && @b;@b || @b;!(@s);!(@n);\
      @s == null;isNaN(@n);(@s).includes(@s);/^[a-z]/.test(@s)",
    ),
    ("new Date(0)", "new Date(@l);@t ?? @t;@b ? @t : @t"),
];

struct Writer {
    random: Random,
    is_ctl2: bool,
}

impl Writer {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.below(items.len() as u64) as usize]
    }

    fn field(&self, side: &str, name: &str) -> String {
        if self.is_ctl2 { format!("${side}.0.{name}") } else { format!("${side}[0].{name}") }
    }

    fn expression(&mut self, letter: char, depth: u32) -> String {
        let (literals, forms) =
            (if self.is_ctl2 { CTL2 } else { JAVASCRIPT })[TYPES.iter().position(|own| own.0 == letter).unwrap()];
        let choices = match self.random.below(5) {
            0 if depth == 0 => literals,
            draw if depth == 0 || draw == 0 => return self.field("in", &format!("{letter}{}", 1 + draw % 2)),
            _ => forms,
        };
        let mut parts = self.pick(&Vec::from_iter(choices.split(';'))).split('@');
        let start = parts.next().unwrap().to_owned();
        let filled = parts
            .fold(start, |text, part| text + &self.expression(part.chars().next().unwrap(), depth - 1) + &part[1..]);
        format!("({filled})")
    }

    fn assignment(&mut self) -> String {
        let (letter, depth) = (self.pick(&TYPES).0, 1 + self.random.below(2) as u32);
        format!("{} = {};", self.field("out", &format!("{letter}1")), self.expression(letter, depth))
    }

    fn statements(&mut self) -> String {
        let statement = |own: &mut Self| match own.random.below(6) {
            0 => format!("if {} {{ {} }} else {{ {} }}", own.condition(), own.assignment(), own.assignment()),
            1 => format!("if {} return SKIP;", own.condition()),
            2 => format!(
                "switch ({}) {{ case 1: {} case 2: {} break; default: {} }}",
                own.expression('i', 0),
                own.assignment(),
                own.assignment(),
                own.assignment()
            ),
            _ => own.assignment(),
        };
        (0..3).map(|_| statement(self)).collect::<Vec<_>>().join("\n")
    }

    fn condition(&mut self) -> String {
        format!("({})", self.expression('b', 1))
    }

    fn row(&mut self, id: usize) -> String {
        let mut value = |values: &[&'static str]| if self.random.below(8) == 0 { "" } else { self.pick(values) };
        let values: Vec<&str> = VALUES.iter().flat_map(|values| [value(values), value(values)]).collect();
        format!("{id}|{}\n", values.join("|"))
    }

    /// A handler of errors needs the interpreter, which so names the rows that fail.
    fn graph(&self, statements: &str, handles_errors: bool) -> String {
        let id = format!("{} = {};", self.field("out", "id"), self.field("in", "id"));
        let (start, handler) = match self.is_ctl2 {
            true => (
                "//#CTL2\nfunction integer",
                "function integer transformOnError(string why, string trace) { $out.1.id = $in.0.id; return 1; }",
            ),
            false => ("function", "function transformOnError(why) { $out[1].id = $in[0].id; return 1; }"),
        };
        let fields: String = TYPES
            .iter()
            .flat_map(|(letter, name)| {
                [1, 2].map(|number| format!(r#"<Field name="{letter}{number}" type="{name}"/>"#))
            })
            .collect();
        format!(
            r#"<Graph><Global>
<Metadata id="all"><Record fieldDelimiter="|"><Field name="id" type="integer"/>{fields}</Record></Metadata>
<Metadata id="id"><Field name="id" type="integer"/></Metadata></Global><Phase>
<Node id="read" type="DATA_READER" fileURL="in.txt"/>
<Node id="map" type="MAP"><attr name="transform"><![CDATA[{start} transform() {{ {id}
{statements}
return 0; }} {}]]></attr></Node>
<Node id="good" type="DATA_WRITER" fileURL="good.txt"/><Node id="bad" type="DATA_WRITER" fileURL="bad.txt"/>
<Edge id="a" fromNode="read:0" toNode="map:0" meta="all"/><Edge id="b" fromNode="map:0" toNode="good:0" meta="all"/>
<Edge id="c" fromNode="map:1" toNode="bad:0" meta="id"/></Phase></Graph>"#,
            if handles_errors { handler } else { "" }
        )
    }
}

fn compare(is_ctl2: bool) {
    let (mut writer, scripts) =
        (Writer { random: Random(setting("LINEAL_SEED", 1)), is_ctl2 }, setting("LINEAL_SCRIPTS", 120));
    let (folder, runtime) = (Folder::new(), tokio::runtime::Runtime::new().unwrap());
    let engine = Engine::open(folder.path(""), &Options::default()).unwrap();
    let run = |graph: String, rows: &[&String]| {
        folder.write("g.grf", &graph);
        folder.write("in.txt", rows.iter().map(|row| row.as_str()).collect::<String>());
        let job = engine.compile("g.grf", &BTreeMap::new()).unwrap_or_else(|error| panic!("{error}\n{graph}"));
        let report = runtime.block_on(engine.run(&job, &Progress::default())).unwrap();
        let written = (report.status == Status::Success)
            .then(|| folder.read("good.txt"))
            .ok_or_else(|| format!("{:?}", report.steps[0].error));
        (engine.explain(&job).unwrap().contains("Interpret"), written)
    };
    let (mut results, mut failures, mut differences) = (0, 0, Vec::new());
    for number in 0..scripts {
        // Only where every value is needed must both fail alike.
        let is_single = number % 2 == 0;
        let statements = if is_single { writer.assignment() } else { writer.statements() };
        let rows: Vec<String> = (0..40).map(|id| writer.row(id)).collect();
        let (is_interpreted, expected) = run(writer.graph(&statements, true), &Vec::from_iter(&rows));
        assert!(is_interpreted && expected.is_ok(), "{statements}\n{expected:?}");
        let failing: Vec<&String> =
            folder.read("bad.txt").lines().map(|id| &rows[id.parse::<usize>().unwrap()]).collect();
        let (is_interpreted, found) =
            run(writer.graph(&statements, false), &Vec::from_iter(rows.iter().filter(|row| !failing.contains(row))));
        if is_interpreted {
            continue;
        }
        results += found.iter().flat_map(|text| text.lines()).count() as u64;
        if found != expected {
            let [found, expected] = [found, expected].map(|own| own.unwrap_or_else(|error| error));
            let (found, expected) =
                found.lines().zip(expected.lines()).find(|(a, b)| a != b).unwrap_or((&found, &expected));
            let row = expected.split('|').next().and_then(|id| rows.get(id.parse::<usize>().ok()?));
            differences.push(format!("{statements}\n  on {row:?}\n  vectorised  {found}\n  interpreted {expected}"));
        }
        for row in failing.into_iter().take(if is_single { 2 } else { 0 }) {
            failures += 1;
            if let (_, Ok(found)) = run(writer.graph(&statements, false), &[row]) {
                differences.push(format!("{statements}\n  on {row:?}\n  vectorised  {found}  interpreted fails"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(
        results > scripts * 15 && failures > scripts / 20,
        "only {results} results and {failures} failures were compared"
    );
}

fn javascript_gives_the_same_on_both() {
    compare(false);
}

fn ctl2_gives_the_same_on_both() {
    compare(true);
}
