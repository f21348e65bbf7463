/** Ends a run with one plain line, and fails it if a test did not run. */
export default class TallyReporter {
  onInit(vitest) {
    this.isFiltered = vitest.config.testNamePattern !== undefined;
  }

  onTestRunEnd(modules) {
    const states = modules.flatMap((module) =>
      [...module.children.allTests()].map((test) => test.result().state),
    );
    const count = (state) => states.filter((each) => each === state).length;
    const notRun = states.length - count('passed') - count('failed');
    console.log(`${count('passed')} passed, ${count('failed')} failed, ${notRun} not run`);
    if (notRun > 0 && !this.isFiltered) process.exitCode = 1;
  }
}
