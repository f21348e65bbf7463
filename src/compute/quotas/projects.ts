import { badRequest, type Reader } from '../../platform/index.ts';

export type ProjectExists = (reader: Reader, id: string) => Promise<boolean>;

export async function checkProject(reader: Reader, projectExists: ProjectExists, id: string): Promise<void> {
  if (!(await projectExists(reader, id))) throw badRequest(`Project ID ${id} is not a valid project.`);
}
