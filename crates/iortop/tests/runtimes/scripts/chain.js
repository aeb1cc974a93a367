// Syncs a file for each line of its input.
const fs = require("fs");

function inner(fd) {
  fs.fsyncSync(fd);
}

function middle(fd) {
  inner(fd);
}

function outer(fd) {
  fs.writeSync(1, `${process.pid}\nready\n`);
  while (fs.readSync(0, Buffer.alloc(1)) > 0) {
    middle(fd);
    fs.writeSync(1, "ready\n");
  }
}

outer(fs.openSync("data", "w"));
