// Starts an unpacked bundle as a desktop host does, with the packer's own code, and makes some calls.
import { readFileSync } from 'node:fs';
import { getMcpConfigForManifest } from '@anthropic-ai/mcpb';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const { directory, fields, calls } = JSON.parse(process.argv[1]);
const { command, args, env } = await getMcpConfigForManifest({
  manifest: JSON.parse(readFileSync(`${directory}/manifest.json`, 'utf8')),
  extensionPath: directory,
  systemDirs: {},
  userConfig: fields,
  pathSeparator: '/',
});

const client = new Client({ name: 'interop', version: '1' });
await client.connect(new StdioClientTransport({ command, args, env }));
const results = [];
for (const call of calls) {
  results.push(await client.callTool(call));
}
console.log(JSON.stringify({ version: client.getServerVersion().version, results }));
await client.close();
