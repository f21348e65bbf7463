import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readClassList } from '../../src/cli/class-list/class-list.ts';

const dir = mkdtempSync(path.join(tmpdir(), 'berth-class-'));
afterAll(() => rmSync(dir, { recursive: true }));

function read(content, { chosen = {}, ignored = [], ...options } = {}) {
  const file = path.join(dir, 'class.csv');
  writeFileSync(file, Array.isArray(content) ? content.join('\n') : content);
  const columns = { chosen: new Map(Object.entries(chosen)), ignored };
  const list = readClassList(file, { columns, project: 'class', projectPrefix: '', ...options });
  const people = list.entries.map(({ wanted }) => {
    const places = wanted.memberships.map(({ project, role }) => `${role} of ${project}`);
    return [wanted.name, wanted.full_name, wanted.email, wanted.student_id, ...places]
      .filter(Boolean)
      .join(' | ');
  });
  return { people, problems: list.problems.map(({ line, message }) => `${line}: ${message}`) };
}

const PLAIN = 'First name,Last name,E-mail,Student ID,Team\nZoë,Li,Zoe@example.edu,007,1\n';
const ZOE = 'zoe@example.edu | Zoë Li | Zoe@example.edu | 007 | member of 1';

test.each([
  ['as it is', PLAIN],
  ['a byte-order mark and CRLF', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 with tabs', Buffer.from(`\ufeff${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
  ['semicolons', PLAIN.replaceAll(',', ';')],
  ['a title, blank rows and a total', `CS 101\nTeacher:,t@example.edu\n\n${PLAIN},,,,\n-----\nTotal,1\n`],
  ['a code fence', `\`\`\`csv\n${PLAIN}\`\`\`\n`],
  ['decomposed letters and odd spaces', PLAIN.normalize('NFD').replace('Li', '\u00a0Li\u200b')],
  ['full-width characters', PLAIN.replace(',1', ',１').replace('@', '＠')],
  ['numbers as a spreadsheet keeps them', PLAIN.replace('007,1', '="007",1.0')],
  ['a link for an address', PLAIN.replace('Zoe@', 'mailto:Zoe@')],
  ['remarks in headings', PLAIN.replace('E-mail', 'E-mail (school)').replace('Team', 'TEAM*')],
  ['"Last, First"', 'Student,Grade,Mail,ID,Group\n"Li, Zoë",A,Zoe@example.edu,007,1'],
  ['German headings', 'Name;Vorname;E-Mail-Adresse;Matrikelnummer;Gruppe\nLi;Zoë;Zoe@example.edu;007;1'],
  ['a column of logins that is empty', PLAIN.replace('Team', 'Team,Username')],
])('a list reads the same with %s', (_, content) => {
  expect(read(content)).toEqual({ people: [ZOE], problems: [] });
});

test.each([
  [
    'a gradebook with rows that are nobody',
    [
      'Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (812)',
      ',,,,,Manual Posting',
      '    Points Possible,,,,,10.00',
      '"Li, Wei",5501,S17,wli,CS 101,9',
      '"Student, Test",5599,,5f2c9a,CS 101,',
    ],
    ['wli | Wei Li | S17 | member of class'],
  ],
  [
    'a # before ids and logins',
    ['OrgDefinedId,Username,Last Name,First Name,End-of-Line Indicator', '#017,#wli,Li,Wei,#'],
    ['wli | Wei Li | 017 | member of class'],
  ],
  [
    'several groups, in a cell or in rows',
    ['login,groups,role', 'a,"X, Y",TaEnrollment', 'b,No groups,Observer', 'A,Z,'],
    ['a | member of X | member of Y | member of Z', 'b | reader of class'],
  ],
  [
    'only names',
    ['Name', "José O'Neil", '"King, Jr."', 'Nan Null', '李 伟'],
    [
      "jose.oneil | José O'Neil | member of class",
      'king.jr | King, Jr. | member of class',
      'nan.null | Nan Null | member of class',
      '李.伟 | 李 伟 | member of class',
    ],
  ],
  [
    'addresses with no header',
    ['"Li, Wei" <wei@example.edu>;', '', 'ada@example.edu'],
    [
      'wei@example.edu | Wei Li | wei@example.edu | member of class',
      'ada@example.edu | ada@example.edu | member of class',
    ],
  ],
])('%s', (_, lines, people) => {
  expect(read(lines)).toEqual({ people, problems: [] });
});

test.each([
  [['email,team', 'ada@example,1'], '2: "email" has "ada@example", which is not one e-mail address.'],
  [['email,team', 'ada@example.edu,#REF!'], `2: "team" is the spreadsheet's error #REF!.`],
  [['name,email', '#N/A,ada@example.edu'], '2: It starts with #'],
  [['student id,team', '1.23457E+11,1'], '2: "student id" has 1.23457E+11, whose digits'],
  [['login,team', '=1+1,1'], '2: "login" has "=1+1". A login starts with a letter'],
  [['name,email,team', 'Ada,ada@example.edu,1', 'Bo,,1'], '3: It has no "email" to make a login from.'],
  [['name,team', 'Ada,1', '25 students'], '3: "25 students" does not look like a name.'],
  [['login,team', 'ada,'], '2: It names no project.'],
  [['login,Group,Project', 'ada,1,Compilers'], '1: "Group" and "Project" could each be the project.'],
  [['name,team,Parent contact', 'Ada,1,mum@example.org'], '1: "Parent contact" may be the email.'],
  [['name,team,Usernmae', 'Ada,1,ada'], '1: "Usernmae" may be the login.'],
])('it does not guess at %j', (lines, problem) => {
  expect(read(lines, { project: undefined }).problems).toEqual([expect.stringContaining(problem)]);
});

const ADA = 'ada@example.edu | ada@example.edu';

test.each([
  ...['Project (48213)', 'Project (20%)', 'Project [10 pts]', 'Team (out of 100)', 'Project (%)'].map(
    (heading) => [
      [`login,${heading}`, 'a,95', 'b,87.50'],
      {},
      ['a | member of class', 'b | member of class'],
    ],
  ),
  [['login,Project', 'a,2', 'b,1'], {}, ['a | member of 2', 'b | member of 1']],
  [['login,Project', 'a,95'], { chosen: { project: 'Project' } }, ['a | member of 95']],
  [['Email (parent),Email', 'mum@example.org,ada@example.edu'], {}, [`${ADA} | member of class`]],
  [['ID,Name', '3,Cy', '1,Ada'], {}, ['cy | Cy | member of class', 'ada | Ada | member of class']],
  [['ID,Name', '1,Ada'], { chosen: { 'student-id': 'ID' } }, ['1 | Ada | 1 | member of class']],
  [['ID,Name', '5501,Ada'], {}, ['5501 | Ada | 5501 | member of class']],
  [['login,Project', 'a,"Vision, Speech and Language"'], {}, ['a | member of Vision, Speech and Language']],
  [['login,Projects', 'a,"X, Y; Z"'], {}, ['a | member of X, Y | member of Z']],
  [['login,Team', 'a,"X, Y"'], { projectSeparator: ',' }, ['a | member of X | member of Y']],
  [['login,Teams', 'a,"X, Y"'], { projectSeparator: 'none' }, ['a | member of X, Y']],
  [
    ['Name', '"Paz Soto, Ana Luz"'],
    { onePersonPerRow: true },
    ['ana.luz.paz.soto | Ana Luz Paz Soto | member of class'],
  ],
  [['Student,Login', '"Paz Soto, Ana Luz",a'], {}, ['a | Ana Luz Paz Soto | member of class']],
  [['Name,Login', 'Raj s/o Ram (he/him),r'], {}, ['r | Raj s/o Ram (he/him) | member of class']],
  [
    ['Student ID,Email', 'S1,ada@example.edu'],
    { chosen: { login: 'Email' } },
    [`${ADA} | S1 | member of class`],
  ],
  [
    ['Student ID,Email', 'S1,a@example.edu'],
    { chosen: { login: 'Student ID' } },
    ['S1 | a@example.edu | S1 | member of class'],
  ],
  [['Post', 'ada@example.edu'], { chosen: { login: 'Post', email: 'Post' } }, [`${ADA} | member of class`]],
  [
    ['Email', 'ada@example.edu'],
    { chosen: { login: 'Email' }, ignored: ['Email'] },
    ['ada@example.edu | member of class'],
  ],
  [['Name,Login', 'Li,a'], { chosen: { 'last-name': 'Name' } }, ['a | Li | member of class']],
  [['Name,Student', 'Red,Ada'], { chosen: { project: 'Name' } }, ['ada | Ada | member of Red']],
  [
    ['Team,Login', '# 1,a', '# A note', '#2,b'],
    { hashRows: 'read' },
    ['a | member of # 1', 'b | member of #2'],
  ],
  [['Team,Login', '# 1,a', '2,b'], { hashRows: 'skip' }, ['b | member of 2']],
])('%j with %j is read as it is meant', (lines, options, people) => {
  expect(read(lines, options)).toEqual({ people, problems: [] });
});

test.each([
  [['Name,Email (parent)', 'Ada,mum@example.org'], '--ignore "Email (parent)"'],
  [['Name,Email,Email (parent)', 'Ada,,mum@example.org'], '--ignore "Email (parent)"'],
  [['login,Team (last year)', 'a,Red'], '--column "project=Team (last year)"'],
  [['login,Team (2026)', 'a,1'], '--column "project=Team (2026)"'],
  [['login,Project', 'a,95', 'b,87.50', 'c,excused'], '"Project" may be the project, or grades'],
  [['login,Project', 'a,A-', 'b,B+'], '"Project" may be the project, or grades'],
  [['ID,Name', '31,Ada', '32,Cy'], '"ID" may be the student-id, or row numbers'],
  [['login,Projects', 'a,"Vision, Speech and Language"'], '--project-separator none'],
  [['login,Team', 'a,Red', 'b,"Red, Blue"'], '--project-separator ","'],
  [['login,Team', 'a,Red|Blue'], '--project-separator "|"'],
  ...['Ada Lovelace, Bob Marley', 'Ada, Bob, Cy', 'Ada & Bob', 'Ada and Bob', 'Ada; Bob', 'Ada L\nBob M'].map(
    (names) => [['Team,Name', `Red,"${names}"`], 'may be several people'],
  ),
  [['Team,Students', 'Red,"Ada, Bob"'], '--one-person-per-row'],
  [['Students,Email', '"Ada Lovelace, Bob Marley",ada@example.edu'], '--one-person-per-row'],
  [['First name,Last name', 'Ada & Bob,Li'], '--one-person-per-row'],
  [['Team,Name,Email', '# 1,Ada L,ada@example.edu'], '--hash-rows read'],
  [['Team,Name', '# 1,"Ada" L'], 'A quote is not closed'],
])('%j is refused with what settles it', (lines, remedy) => {
  expect(read(lines).problems).toEqual([expect.stringContaining(remedy)]);
});

test('addresses that are chosen as logins are not lost in silence', () => {
  const { problems } = read(['Contact', 'ada@example.edu'], { chosen: { login: 'Contact' } });
  expect(problems).toEqual([expect.stringContaining('--column "email=Contact"')]);
});

test('a title over a single column is not taken for its header in silence', () => {
  expect(read(['Students', 'Name', 'Ada']).problems).toEqual([expect.stringMatching(/^2: "Name" does not/)]);
});

test('options settle what a column is, and where people go', () => {
  const lines = ['Kennung,Group,Project,Role', 'ada,1,Compilers,Scribe', 'bo,,,'];
  const options = { chosen: { login: 'kennung', project: 'Group' }, ignored: ['role'] };
  expect(read(lines, { ...options, projectEach: true, projectPrefix: 'cs-' })).toEqual({
    people: ['ada | member of cs-ada | member of cs-1', 'bo | member of cs-bo | member of class'],
    problems: [],
  });
  expect(() => read(lines, { chosen: { login: 'Kennung', email: 'Post' } })).toThrow('has no column "Post"');
});

test.each([
  ['', 'it is empty'],
  ['name,email\n', 'lists nobody'],
  ['Ada,Lovelace\n', 'no line is a header'],
  [Buffer.from('name\nZoë\n', 'latin1'), 'line 2 is not UTF-8'],
  [Buffer.from('504b0304', 'hex'), 'it is a workbook'],
])('a file that is of no use says why: %#', (content, reason) => {
  expect(() => read(content)).toThrow(reason);
});
